# One rack always runs the default image.
apiVersion: multios.dev/v1alpha1
kind: ComputeCluster
metadata: {name: main}
spec:
  defaultImage: public/debian
  policy: {minDefaultPartitions: 1}
---
# Each night goes on from the disks that the last one left.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: nights, namespace: os-lab}
spec:
  image: kernel
  nodes: {count: 4, wholePartitions: true}
  duration: 12h
  timeZone: Europe/Dublin
  repeat: {schedule: "0 20 * * MON-FRI", until: 2027-03-04, except: [2027-03-03], resume: true, keep: 3}
---
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: days, namespace: net-lab}
spec:
  image: stack
  nodes: {count: 4}
  duration: 8h
  timeZone: Europe/Dublin
  repeat: {schedule: "0 10 * * *", until: 2027-03-04, resume: true}
