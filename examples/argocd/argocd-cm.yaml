# Merge this into Argo CD's own ConfigMap. Without it, Argo CD takes every record and set for a success at once.
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.relobs.dev_ReleaseObservation: &health |
    -- Argo CD runs this without Lua's string and math libraries.
    local status = obj.status or {}
    local summary = "Waiting for release-observer to see it"
    if status.phase ~= nil then
      summary = status.phase .. ": " .. (status.message or status.reason or "")
    end

    if obj.spec ~= nil and obj.spec.blocking == false then
      return { status = "Healthy", message = "Not blocking. " .. summary }
    end
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for release-observer to see it" }
    end

    if status.phase == "Succeeded" then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "Current" and condition.status == "False" then
          return { status = "Degraded", message = "Succeeded, but a workload has moved on from this release" }
        end
      end
      return { status = "Healthy", message = summary }
    end

    -- TimedOut is not among them: a sync has no timeout of its own, and one that waits holds back the fix.
    local waiting = {
      Pending = "Progressing",
      Progressing = "Progressing",
      Verifying = "Progressing",
      Paused = "Suspended",
    }
    return { status = waiting[status.phase] or "Degraded", message = summary }
  resource.customizations.health.relobs.dev_ReleaseSet: *health
