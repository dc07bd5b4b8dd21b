apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 4
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: melscreen
          # Dask would count mapped shards as used memory, and pause. The container's limit does not.
          command: [dask, worker, "tls://scheduler:8786", --interface=eth0, --nthreads=1, --memory-limit=0,
                    --no-dashboard, "--dashboard-address=127.0.0.1:0", --tls-ca-file=/certs/ca.pem,
                    --tls-cert=/certs/worker.pem, --tls-key=/certs/worker.key]
          env:
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /certs, readOnly: true}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: worker-tls, defaultMode: 0440}}
