# Eight nodes in two racks, for every scenario here. The last two have a GPU.
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node1}
spec:
  cluster: main
  partition: rack1
  bootMACAddress: "52:54:00:00:00:01"
  bmc: {address: 192.0.2.1, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node2}
spec:
  cluster: main
  partition: rack1
  bootMACAddress: "52:54:00:00:00:02"
  bmc: {address: 192.0.2.2, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node3}
spec:
  cluster: main
  partition: rack1
  bootMACAddress: "52:54:00:00:00:03"
  bmc: {address: 192.0.2.3, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node4}
spec:
  cluster: main
  partition: rack1
  bootMACAddress: "52:54:00:00:00:04"
  bmc: {address: 192.0.2.4, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node5}
spec:
  cluster: main
  partition: rack2
  bootMACAddress: "52:54:00:00:00:05"
  bmc: {address: 192.0.2.5, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node6}
spec:
  cluster: main
  partition: rack2
  bootMACAddress: "52:54:00:00:00:06"
  bmc: {address: 192.0.2.6, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node7, labels: {gpu: "true"}}
spec:
  cluster: main
  partition: rack2
  bootMACAddress: "52:54:00:00:00:07"
  bmc: {address: 192.0.2.7, credentialsName: bmc}
---
apiVersion: multios.dev/v1alpha1
kind: ComputeNode
metadata: {name: node8, labels: {gpu: "true"}}
spec:
  cluster: main
  partition: rack2
  bootMACAddress: "52:54:00:00:00:08"
  bmc: {address: 192.0.2.8, credentialsName: bmc}
