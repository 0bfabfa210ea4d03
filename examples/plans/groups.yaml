apiVersion: multios.dev/v1alpha1
kind: ComputeCluster
metadata: {name: main}
spec:
  defaultImage: public/debian
---
# Both groups are granted together, or neither.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: testbed, namespace: net-lab}
spec:
  duration: 2h
  groups:
    - {name: servers, image: server, nodes: {selector: {matchLabels: {gpu: "true"}}}}
    - {name: clients, image: client, nodes: {count: 3}}
---
# As many as are free, and at least two.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: any, namespace: os-lab}
spec:
  image: kernel
  nodes: {count: 8, minCount: 2}
  start: 2027-03-01 10:00
  end: 2027-03-01 13:00
  timeZone: Europe/Berlin
