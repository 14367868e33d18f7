# Health checks for Argo CD. Merge these keys into its ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.seedbed.dev_Seed: |
    local status = obj.status or {}
    local message = status.message or ""
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the hub"}
    end
    if (obj.metadata.annotations or {})["seedbed.dev/skip-reconciling"] ~= nil then
      return {status = "Suspended", message = message}
    end
    local health = "Healthy"
    for _, name in ipairs({"KubeconfigValid", "Reachable", "ClusterInitialized", "ResourcesReconciled"}) do
      local condition = (status.conditions or {})[name] or {}
      if condition.status == "False" and status.clusterID ~= nil and condition.reason ~= "SpecPending" then
        return {status = "Degraded", message = message}
      elseif condition.status ~= "True" then
        health = "Progressing" -- a declared Seed whose spoke has yet to join
      end
    end
    return {status = health, message = message}
  resource.customizations.health.agents.kruise.io_Sandbox: |
    local status = obj.status or {}
    local message = status.message or ""
    if status.phase == "Failed" then
      return {status = "Degraded", message = message}
    elseif status.phase == "Succeeded" then
      return {status = "Healthy", message = message}
    elseif status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "SandboxPaused" and condition.status == "True" then
          return {status = "Suspended", message = message}
        elseif condition.type == "Ready" and condition.status == "True" then
          return {status = "Healthy", message = message}
        end
      end
    end
    return {status = "Progressing", message = message}
  resource.customizations.health.core.erda.cloud_Erda: &application |
    local status = obj.status or {}
    local health = "Progressing"
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" and status.observedGeneration == obj.metadata.generation then
        if condition.status == "True" then
          health = "Healthy"
        elseif condition.reason == "Failed" or condition.reason == "Unready" then
          health = "Degraded"
        end
      end
    end
    return {status = health, message = status.message or ""}
  resource.customizations.health.seedbed.dev_PodSpecApp: *application
