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
  # The disks are overwritten with the default image at the end.
  onEnd: Discard
