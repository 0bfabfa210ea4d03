# A disk image that is sent from your machine:
#   multios image upload disk.raw --name my-os
# To have it downloaded instead, give the source a `url` and a `checksum` (sha256:HEX).
apiVersion: multios.dev/v1alpha1
kind: NodeImage
metadata:
  name: my-os
spec:
  source:
    upload: {}
  # A node counts as up once this port answers. Leave it out if your image has no such service.
  readinessProbe:
    tcpPort: 22
