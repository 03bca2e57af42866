apiVersion: v1
kind: Service
metadata:
  {{- include "backscan.metadata" (list . "dashboard") | nindent 2 }}
spec:
  selector:
    {{- include "backscan.selector" . | nindent 4 }}
    app.kubernetes.io/component: dashboard
  ports:
    - {name: http, port: 8080, targetPort: http}
