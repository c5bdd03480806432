apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ randAlphaNum 20 | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      containers:
        - name: web
          image: example/web
          args: ["--threads={{ .Values.threads }}", "--port={{ .Values.port }}"]
          resources:
            requests:
              cpu: {{ .Values.size.millicores }}m
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}}
  minReplicas: {{ .Values.scaler.floor }}
  maxReplicas: {{ .Values.scaler.ceiling }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ .Values.scaler.busy }}}}
  {{- with .Values.scaler.pace }}
  behavior: {{- toYaml . | nindent 4 }}
  {{- end }}
