apiVersion: v2
name: fleetgraph
description: Mirrors Kubernetes resources into Postgres and serves them, joined and with their history
type: application
version: 0.2.0
appVersion: 0.2.0
