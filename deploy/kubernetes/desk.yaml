# The desk and the API. Set --url, and make the secret desk-tls: docs/operations.md has the steps.
apiVersion: v1
kind: Service
metadata:
  name: desk
spec:
  selector: {app: desk}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: desk
spec:
  podSelector:
    matchLabels: {app: desk}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8765}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: desk
spec:
  # The pages of a dropped file are in one pod's memory. More pods need sticky sessions, and the cases in PostgreSQL.
  replicas: 1
  selector:
    matchLabels: {app: desk}
  template:
    metadata:
      labels: {app: desk}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: desk
          image: melscreen
          command: [melscreen, serve, /data/catalog, --nights=/data/results, --host=0.0.0.0,
                    "--url=https://desk.example.org", --tls-cert=/certs/tls.crt, --tls-key=/certs/tls.key]
          ports: [{name: https, containerPort: 8765}]
          readinessProbe:
            httpGet: {path: /api/health, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 6Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /certs, readOnly: true}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: desk-tls, defaultMode: 0440}}
