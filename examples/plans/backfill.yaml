apiVersion: multios.dev/v1alpha1
kind: ComputeCluster
metadata: {name: main}
spec:
  defaultImage: public/debian
---
# Served first, by its priority.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: running, namespace: os-lab}
spec:
  image: kernel
  nodes: {count: 4}
  duration: 4h
  priority: 9
---
# Needs every node, so it waits for the first.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: wide, namespace: hpc-lab}
spec:
  image: mpi
  nodes: {count: 8}
  duration: 3h
  priority: 5
---
# Fills the gap, since it delays nobody.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: short, namespace: net-lab}
spec:
  image: stack
  nodes: {count: 2}
  duration: 90m
  priority: 1
---
# Too long for the gap.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: long, namespace: net-lab}
spec:
  image: stack
  nodes: {count: 2}
  duration: 5h
---
# Takes what is idle, and is saved in time for the wide booking.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata: {name: fuzzing, namespace: students}
spec:
  image: fuzzer
  nodes: {count: 2}
  duration: 1d
  bestEffort: true
