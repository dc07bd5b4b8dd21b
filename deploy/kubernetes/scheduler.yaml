apiVersion: v1
kind: Service
metadata:
  name: scheduler
spec:
  selector: {app: scheduler}
  ports: [{name: tls, port: 8786}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: scheduler}
  template:
    metadata:
      labels: {app: scheduler}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: melscreen
          # Dask serves HTTP even with no dashboard, and without TLS, so that stays on loopback.
          command: [dask, scheduler, --protocol=tls, --interface=eth0, --port=8786,
                    --no-dashboard, "--dashboard-address=127.0.0.1:0", --tls-ca-file=/certs/ca.pem,
                    --tls-cert=/certs/scheduler.pem, --tls-key=/certs/scheduler.key]
          env:
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
          ports: [{name: tls, containerPort: 8786}]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /certs, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: scheduler-tls, defaultMode: 0440}}
