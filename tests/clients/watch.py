"""Prints the version of an API server, and then the name of each Agent that is added, for ever."""

import sys
import time

import urllib3
from kubernetes import client, watch

api = client.ApiClient(client.Configuration(host=sys.argv[1]))
print(client.VersionApi(api).get_code().major, flush=True)
agents = client.CustomObjectsApi(api).list_cluster_custom_object
watcher = watch.Watch()
while True:
    try:
        resume = {"resource_version": watcher.resource_version} if watcher.resource_version else {}
        for event in watcher.stream(agents, "agent-install.openshift.io", "v1beta1", "agents", **resume):
            print(event["object"]["metadata"]["name"], flush=True)
    except urllib3.exceptions.HTTPError:
        time.sleep(0.2)
