# Two nodes that run my-os for an hour, as soon as they are free.
apiVersion: multios.dev/v1alpha1
kind: Reservation
metadata:
  name: experiment
spec:
  image: my-os
  nodes:
    count: 2
  duration: 1h
  # At the end the disks are saved as this NodeImage. `onEnd: Discard` throws them away instead.
  saveAs: my-work
