{{/* The kinds that `extraKinds` and `config.kind` add, as a JSON list. */}}
{{- define "fleetgraph.addedKinds" -}}
{{- $configured := .Values.config.kind | default list -}}
{{- concat .Values.extraKinds (ternary (list $configured) $configured (kindIs "string" $configured)) | toJson -}}
{{- end -}}

{{/* Every mirrored PLURAL.GROUP and *.GROUP, as a JSON list. */}}
{{- define "fleetgraph.kinds" -}}
{{- $kinds := concat (.Files.Get "builtin-kinds.yaml" | fromYamlArray) (include "fleetgraph.addedKinds" . | fromJsonArray) -}}
{{- range .Values.config.kinds -}}
  {{- /* A name such as `Agent` adds rules to a built-in kind. */ -}}
  {{- if eq .resource (lower .resource) }}{{ $kinds = append $kinds .resource }}{{ end -}}
{{- end -}}
{{- $checked := list -}}
{{- range $kinds -}}
  {{- $kind := . | trimSuffix ".v1" | trimSuffix ".core" -}}
  {{- if eq $kind "secrets" }}{{ fail "Secrets are never mirrored; take them out of the kinds" }}{{ end -}}
  {{- if not (regexMatch "^(\\*\\.)?[a-z0-9-]+(\\.[a-z0-9-]+)*$" $kind) }}{{ fail (printf "`%s` is not PLURAL.GROUP, as deployments.apps is" $kind) }}{{ end -}}
  {{- $checked = append $checked $kind -}}
{{- end -}}
{{- $checked | uniq | toJson -}}
{{- end -}}
