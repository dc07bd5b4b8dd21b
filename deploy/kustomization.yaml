# After ./make-certs.sh certs:  kubectl apply --kustomize .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: melscreen

resources:
  - kubernetes/namespace.yaml
  - kubernetes/volume.yaml
  - kubernetes/scheduler.yaml
  - kubernetes/workers.yaml
  - kubernetes/nightly.yaml
  # The desk needs its address and a certificate first: see docs/operations.md.
  # - kubernetes/desk.yaml

# Set newName to the registry that you pushed the image to.
images:
  - {name: melscreen, newName: melscreen, newTag: 0.2.0}

configMapGenerator:
  - {name: nightly, files: [nightly.toml]}

secretGenerator:
  - {name: scheduler-tls, files: [certs/ca.pem, certs/scheduler.pem, certs/scheduler.key]}
  - {name: worker-tls, files: [certs/ca.pem, certs/worker.pem, certs/worker.key]}
  - {name: client-tls, files: [certs/ca.pem, certs/client.pem, certs/client.key]}
