apiVersion: multios.dev/v1alpha1
kind: ComputeCluster
metadata: {name: main}
spec:
  defaultImage: public/debian
  policy: {minDefaultPartitions: 1, minNotice: 1h}
  maintenance:
    - {name: cooling, start: 2027-03-01T14:00Z, end: 2027-03-01T16:00Z, nodes: "node[1-2]"}
---
apiVersion: multios.dev/v1alpha1
kind: ProjectQuota
metadata: {name: limits, namespace: students}
spec:
  nodeHours: 10
  period: Week
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: granted, namespace: os-lab}
spec:
  image: kernel
  nodes: {names: ["node[1-4]"]}
  start: 2027-03-01T10:00Z
  duration: 3h
  priority: 1
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: clash, namespace: os-lab}
spec:
  image: kernel
  nodes: {names: [node4]}
  start: 2027-03-01T12:00Z
  duration: 2h
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: during-repairs, namespace: os-lab}
spec:
  image: kernel
  nodes: {names: [node1]}
  start: 2027-03-01T15:00Z
  duration: 2h
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: last-rack, namespace: net-lab}
spec:
  image: stack
  nodes: {names: [node5]}
  start: 2027-03-01T11:00Z
  duration: 1h
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: sudden, namespace: net-lab}
spec:
  image: stack
  nodes: {count: 1}
  start: 2027-03-01T08:15Z
  duration: 30m
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: greedy, namespace: students}
spec:
  image: demo
  nodes: {count: 2}
  start: 2027-03-02T08:00Z
  duration: 8h
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: clock-change, namespace: students}
spec:
  image: demo
  nodes: {count: 1}
  start: 2027-03-28 02:30
  timeZone: Europe/Berlin
  duration: 1h
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: typo, namespace: students}
spec:
  image: demo
  nodes: {count: 1}
  duration: 1h
  saveas: mine
