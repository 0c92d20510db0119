# Generated from charts/release-observer/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
  name: releasesets.relobs.dev
spec:
  group: relobs.dev
  names:
    categories:
    - relobs-schema-3
    kind: ReleaseSet
    listKind: ReleaseSetList
    plural: releasesets
    shortNames:
    - relset
    singular: releaseset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.summary.ready
      name: Succeeded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stable")].reason
      name: Stable
      type: string
    - jsonPath: .status.summary.blocker
      name: Blocker
      type: string
    - jsonPath: .spec.owner
      name: Owner
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One release of an application, and the lasting verdict on all of its workloads and Jobs.
        properties:
          apiVersion:
            description: The version of this schema.
            type: string
          kind:
            description: Always ReleaseSet.
            type: string
          metadata:
            type: object
          spec:
            description: The release to observe.
            properties:
              blocking:
                default: true
                description: If false, the set never holds up or fails Helm, Flux or Argo CD.
                type: boolean
              claimed:
                description: If false, the operator switches it on, and nobody can switch it off. Flux with force enabled
                  then makes the set anew at every reconciliation.
                type: boolean
              deleted:
                description: What the release deleted, workloads included. Immutable.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
                    clusterScoped:
                      description: True if it is in no namespace.
                      type: boolean
                    configuration:
                      description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has a later
                        one.
                      properties:
                        carriedOver:
                          description: True if an earlier release made the change, and this one found that it had still not
                            reached the Pods.
                          type: boolean
                        keys:
                          description: The keys that were added, changed or removed. Empty if the object could not be read.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                        omittedKeys:
                          description: How many more keys changed than are listed.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        state:
                          description: The object's result when the command ended.
                          enum:
                          - Working
                          - Unverified
                          - NotLoaded
                          - Failing
                          type: string
                        time:
                          description: When the object was written or deleted.
                          format: date-time
                          type: string
                        users:
                          description: The workloads that use a changed key, the worst result first.
                          items:
                            properties:
                              kind:
                                description: The workload's kind.
                                maxLength: 64
                                minLength: 1
                                type: string
                              name:
                                description: The workload's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                              result:
                                description: Missing, NotLoaded, Unknown, InVolume, RestartLater, Restarted or Loaded. More
                                  may be added.
                                maxLength: 64
                                minLength: 1
                                type: string
                            required:
                            - kind
                            - name
                            - result
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - time
                      - state
                      - reason
                      - message
                      type: object
                    earlierStatus:
                      description: A digest of the status that it had just after the write, which is no evidence about that
                        write.
                      maxLength: 64
                      minLength: 1
                      type: string
                    generation:
                      description: The generation that the release left it at. A later one is judged as it stands.
                      format: int64
                      minimum: 1
                      type: integer
                    held:
                      description: True for a deleted object that a finalizer still held. The release waits until it is gone.
                      type: boolean
                    kind:
                      description: Its kind.
                      maxLength: 64
                      minLength: 1
                      type: string
                    name:
                      description: Its name. It is in the set's namespace, or in none.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resource:
                      description: The plural of its kind, as in the API's paths.
                      maxLength: 63
                      pattern: ^[a-z][-a-z0-9]*$
                      type: string
                    selectedBefore:
                      description: True for a Service that selected Pods before the release.
                      type: boolean
                    uid:
                      description: Its UID, so that another object of that name cannot answer for it.
                      maxLength: 64
                      minLength: 1
                      type: string
                    unchanged:
                      description: True if the release left it as it was.
                      type: boolean
                  required:
                  - apiVersion
                  - kind
                  - name
                  - resource
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              followRestarts:
                description: The followRestarts of selected members.
                type: boolean
              maxUnreachable:
                description: The maxUnreachable of selected members.
                maximum: 2147483647
                minimum: 0
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
              members:
                description: The records that make up the release. Immutable.
                items:
                  properties:
                    name:
                      description: The record's name, in the set's own namespace.
                      maxLength: 253
                      minLength: 1
                      type: string
                    uid:
                      description: The record's UID, so that another record of that name cannot answer for it.
                      maxLength: 64
                      minLength: 1
                      type: string
                    witnessed:
                      description: 'What the command saw before it ended, and the record may miss: that the release was replaced
                        or deleted, or how a Job ended that is gone.'
                      properties:
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                        phase:
                          description: Superseded or TargetLost or, for a Job, Succeeded or Failed.
                          enum:
                          - Pending
                          - Progressing
                          - Paused
                          - Verifying
                          - Stalled
                          - PauseExpired
                          - Inconclusive
                          - TimedOut
                          - Succeeded
                          - Superseded
                          - TargetLost
                          - Rejected
                          - Refused
                          - NotObserved
                          - Abandoned
                          - Failed
                          type: string
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - phase
                      - reason
                      - message
                      type: object
                  required:
                  - name
                  - uid
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              minAvailableReplicas:
                description: The minAvailableReplicas of selected members.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              objects:
                description: The release's objects that are not workloads, and so have no record. Immutable.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
                    clusterScoped:
                      description: True if it is in no namespace.
                      type: boolean
                    configuration:
                      description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has a later
                        one.
                      properties:
                        carriedOver:
                          description: True if an earlier release made the change, and this one found that it had still not
                            reached the Pods.
                          type: boolean
                        keys:
                          description: The keys that were added, changed or removed. Empty if the object could not be read.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                        omittedKeys:
                          description: How many more keys changed than are listed.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        state:
                          description: The object's result when the command ended.
                          enum:
                          - Working
                          - Unverified
                          - NotLoaded
                          - Failing
                          type: string
                        time:
                          description: When the object was written or deleted.
                          format: date-time
                          type: string
                        users:
                          description: The workloads that use a changed key, the worst result first.
                          items:
                            properties:
                              kind:
                                description: The workload's kind.
                                maxLength: 64
                                minLength: 1
                                type: string
                              name:
                                description: The workload's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                              result:
                                description: Missing, NotLoaded, Unknown, InVolume, RestartLater, Restarted or Loaded. More
                                  may be added.
                                maxLength: 64
                                minLength: 1
                                type: string
                            required:
                            - kind
                            - name
                            - result
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - time
                      - state
                      - reason
                      - message
                      type: object
                    earlierStatus:
                      description: A digest of the status that it had just after the write, which is no evidence about that
                        write.
                      maxLength: 64
                      minLength: 1
                      type: string
                    generation:
                      description: The generation that the release left it at. A later one is judged as it stands.
                      format: int64
                      minimum: 1
                      type: integer
                    held:
                      description: True for a deleted object that a finalizer still held. The release waits until it is gone.
                      type: boolean
                    kind:
                      description: Its kind.
                      maxLength: 64
                      minLength: 1
                      type: string
                    name:
                      description: Its name. It is in the set's namespace, or in none.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resource:
                      description: The plural of its kind, as in the API's paths.
                      maxLength: 63
                      pattern: ^[a-z][-a-z0-9]*$
                      type: string
                    selectedBefore:
                      description: True for a Service that selected Pods before the release.
                      type: boolean
                    uid:
                      description: Its UID, so that another object of that name cannot answer for it.
                      maxLength: 64
                      minLength: 1
                      type: string
                    unchanged:
                      description: True if the release left it as it was.
                      type: boolean
                  required:
                  - apiVersion
                  - kind
                  - name
                  - resource
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              owner:
                description: Who answers for the release. It is also the owner of the records that a selector leads to.
                maxLength: 253
                pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                type: string
              pause:
                description: Who answers for a pause of a selected member, and how long it may last.
                properties:
                  maxSeconds:
                    description: How long a pause may last from its start.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  owner:
                    description: Who answers for a pause.
                    maxLength: 253
                    pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                    type: string
                  reason:
                    description: Why a member may be paused.
                    maxLength: 1024
                    type: string
                type: object
              reports:
                description: What a waiting command has found with its user's rights. It alone should write this.
                properties:
                  deadline:
                    description: Until when a command is waiting and will report. The command renews it.
                    format: date-time
                    type: string
                  objects:
                    description: The command's results for the objects that the operator may not read.
                    items:
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          maxLength: 253
                          minLength: 1
                          type: string
                        failingTime:
                          description: Since when it has been Failing.
                          format: date-time
                          type: string
                        generation:
                          description: 'Set if it has been edited since the release wrote it: the generation that was judged.'
                          format: int64
                          minimum: 1
                          type: integer
                        kind:
                          description: Its kind.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                        name:
                          description: Its name. It is in the set's namespace, or in none.
                          maxLength: 253
                          minLength: 1
                          type: string
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        reference:
                          description: Set if a selector found it.
                          properties:
                            apiVersion:
                              description: The object's API group and version.
                              maxLength: 253
                              minLength: 1
                              type: string
                            clusterScoped:
                              description: True if it is in no namespace.
                              type: boolean
                            configuration:
                              description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports
                                has a later one.
                              properties:
                                carriedOver:
                                  description: True if an earlier release made the change, and this one found that it had
                                    still not reached the Pods.
                                  type: boolean
                                keys:
                                  description: The keys that were added, changed or removed. Empty if the object could not
                                    be read.
                                  items:
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  maxItems: 64
                                  type: array
                                  x-kubernetes-list-type: atomic
                                message:
                                  description: Why, in a sentence.
                                  maxLength: 320
                                  type: string
                                omittedKeys:
                                  description: How many more keys changed than are listed.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                reason:
                                  description: Why, in CamelCase.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                state:
                                  description: The object's result when the command ended.
                                  enum:
                                  - Working
                                  - Unverified
                                  - NotLoaded
                                  - Failing
                                  type: string
                                time:
                                  description: When the object was written or deleted.
                                  format: date-time
                                  type: string
                                users:
                                  description: The workloads that use a changed key, the worst result first.
                                  items:
                                    properties:
                                      kind:
                                        description: The workload's kind.
                                        maxLength: 64
                                        minLength: 1
                                        type: string
                                      name:
                                        description: The workload's name.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      result:
                                        description: Missing, NotLoaded, Unknown, InVolume, RestartLater, Restarted or Loaded.
                                          More may be added.
                                        maxLength: 64
                                        minLength: 1
                                        type: string
                                    required:
                                    - kind
                                    - name
                                    - result
                                    type: object
                                  maxItems: 64
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - time
                              - state
                              - reason
                              - message
                              type: object
                            earlierStatus:
                              description: A digest of the status that it had just after the write, which is no evidence about
                                that write.
                              maxLength: 64
                              minLength: 1
                              type: string
                            generation:
                              description: The generation that the release left it at. A later one is judged as it stands.
                              format: int64
                              minimum: 1
                              type: integer
                            held:
                              description: True for a deleted object that a finalizer still held. The release waits until
                                it is gone.
                              type: boolean
                            kind:
                              description: Its kind.
                              maxLength: 64
                              minLength: 1
                              type: string
                            name:
                              description: Its name. It is in the set's namespace, or in none.
                              maxLength: 253
                              minLength: 1
                              type: string
                            resource:
                              description: The plural of its kind, as in the API's paths.
                              maxLength: 63
                              pattern: ^[a-z][-a-z0-9]*$
                              type: string
                            selectedBefore:
                              description: True for a Service that selected Pods before the release.
                              type: boolean
                            uid:
                              description: Its UID, so that another object of that name cannot answer for it.
                              maxLength: 64
                              minLength: 1
                              type: string
                            unchanged:
                              description: True if the release left it as it was.
                              type: boolean
                          required:
                          - apiVersion
                          - kind
                          - name
                          - resource
                          type: object
                        stallTime:
                          description: When it stalls the release, unless it works by then.
                          format: date-time
                          type: string
                        stalled:
                          description: True once that time has come. It can still recover.
                          type: boolean
                        state:
                          description: Working and Unverified pass, Waiting waits, and Failing fails once it has lasted.
                          enum:
                          - Failing
                          - Waiting
                          - Unverified
                          - Working
                          type: string
                        unread:
                          description: True if the operator may not read it, or something that it needs. A waiting command
                            then reports on it.
                          type: boolean
                        waitingTime:
                          description: Since when the release has waited for it, with no workload left to wait for.
                          format: date-time
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - state
                      - reason
                      type: object
                    maxItems: 2000
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              selector:
                description: 'In place of members and objects: the labels of the workloads, Jobs and other objects that make
                  up the release, as they stand when the operator first sees the set. {} selects all in the namespace. Immutable.'
                properties:
                  matchExpressions:
                    description: Further requirements, all of which must hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How it must relate to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values, for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that a member must have.
                    maxProperties: 32
                    type: object
                type: object
              settleSeconds:
                description: The settleSeconds of selected members.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              skipped:
                description: What is left out, as Kind/name, though the selector matches it or a member owns it.
                items:
                  maxLength: 320
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              source:
                description: Where the release came from and who shipped it. These are claims, and nothing checks them. Immutable.
                properties:
                  actor:
                    description: Who shipped it.
                    maxLength: 253
                    minLength: 1
                    type: string
                  commit:
                    description: The commit that was released.
                    maxLength: 253
                    minLength: 1
                    type: string
                  repository:
                    description: The repository that it is in.
                    maxLength: 512
                    minLength: 1
                    type: string
                  tool:
                    description: What shipped it, such as helm or kubectl.
                    maxLength: 253
                    minLength: 1
                    type: string
                  url:
                    description: A link to the pipeline run or the change.
                    maxLength: 1024
                    minLength: 1
                    type: string
                type: object
              stallSeconds:
                description: The stallSeconds of selected members, and how long an object may be Waiting.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              strict:
                description: If true, a release with a member that could not be verified is Inconclusive.
                type: boolean
              submission:
                description: How the command that made the release ended. Immutable.
                properties:
                  exitCode:
                    default: 0
                    description: The exit code of the command that made the release.
                    format: int64
                    type: integer
                  meantToDelete:
                    description: True if deleting was the command's purpose, as it is of kubectl delete and helm uninstall.
                    type: boolean
                  notRestored:
                    description: For a rollback, the workloads that it should have restored and did not, as Kind/name.
                    items:
                      maxLength: 320
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  refusal:
                    description: The API server's answer to a write that it refused, where no member's record could hold that.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  unrecorded:
                    description: Its writes that got no record, as Kind/name.
                    items:
                      maxLength: 320
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              timeoutSeconds:
                description: The timeoutSeconds of selected members. Like the next seven, it outranks their annotations.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              ttlSecondsAfterFinished:
                description: Delete the set this long after its final verdict. Unset keeps it.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              watchSeconds:
                description: The watchSeconds of selected members.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - owner
            type: object
            x-kubernetes-validations:
            - message: 'spec.selector is immutable: a set is one attempt, so create a new set under another name'
              rule: has(self.selector) == has(oldSelf.selector) && (!has(self.selector) || self.selector == oldSelf.selector)
            - message: 'spec.submission is immutable: a set is one attempt, so create a new set under another name'
              rule: has(self.submission) == has(oldSelf.submission) && (!has(self.submission) || self.submission == oldSelf.submission)
            - message: 'spec.source is immutable: a set is one attempt, so create a new set under another name'
              rule: has(self.source) == has(oldSelf.source) && (!has(self.source) || self.source == oldSelf.source)
            - message: spec takes members or a selector, not both
              rule: '!(has(self.members) && has(self.selector))'
            - message: spec takes objects or a selector, not both
              rule: '!(has(self.objects) && has(self.selector))'
            - message: 'spec.claimed is immutable once it is true: a set is one release, so delete it and create a new one'
              rule: '!(has(oldSelf.claimed) && oldSelf.claimed) || (has(self.claimed) && self.claimed)'
          status:
            default:
              observedGeneration: -1
            description: The verdict and its evidence. Only the operator writes it.
            properties:
              conditions:
                description: The verdict as standard conditions.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    observedGeneration:
                      description: The record's generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: Succeeded, Finished, RolloutComplete, ArtifactVerified or Current; after success also Stable;
                        on a blocking record also Ready, Reconciling and Stalled.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              finishTime:
                description: When the verdict became final.
                format: date-time
                type: string
              members:
                description: Each member's verdict. It stays here after the member's record is gone.
                items:
                  properties:
                    blocker:
                      description: The foremost blocker that holds it up or, if it has failed, that did.
                      maxLength: 320
                      type: string
                    carriedOver:
                      description: True if a selector found an attempt from before this release. Deleting its workload does
                        not fail the set.
                      type: boolean
                    current:
                      description: Whether its attempt is still the workload's template.
                      type: boolean
                    message:
                      description: Why, in a sentence.
                      maxLength: 320
                      type: string
                    name:
                      description: The member's record or, if it is judged afresh, the record that its attempt already had.
                      maxLength: 253
                      minLength: 1
                      type: string
                    newTemplate:
                      description: True if it was scaled to zero with a template that no Pod has ever run.
                      type: boolean
                    ownedBy:
                      description: Set for a workload that is a member because this object of the release, as Kind/name, owns
                        it.
                      maxLength: 320
                      type: string
                    phase:
                      description: The member's verdict. Unset until it has been judged.
                      enum:
                      - Pending
                      - Progressing
                      - Paused
                      - Verifying
                      - Stalled
                      - PauseExpired
                      - Inconclusive
                      - TimedOut
                      - Succeeded
                      - Superseded
                      - TargetLost
                      - Rejected
                      - Refused
                      - NotObserved
                      - Abandoned
                      - Failed
                      type: string
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    stable:
                      description: The reason of its condition Stable.
                      maxLength: 64
                      minLength: 1
                      type: string
                    stuckTime:
                      description: Since when it has had a blocker that will not clear by itself.
                      format: date-time
                      type: string
                    target:
                      description: The workload. Unset if the record was gone before it was seen.
                      properties:
                        kind:
                          description: The workload's kind.
                          enum:
                          - Deployment
                          - StatefulSet
                          - DaemonSet
                          - Job
                          - Rollout
                          type: string
                        name:
                          description: The workload's name, in the record's own namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        uid:
                          description: The workload's UID. Required with intent.revision or intent.generation. Without it,
                            the record binds to the workload that first matches the intent.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    tracking:
                      description: Set if the attempt already had a record. It is then judged afresh, and this is the operator's
                        working state.
                      properties:
                        baseline:
                          description: As in a record.
                          properties:
                            revision:
                              description: Its highest revision number then, or 0 if it had none.
                              format: int64
                              type: integer
                            uid:
                              description: The workload's UID.
                              maxLength: 64
                              minLength: 1
                              type: string
                          required:
                          - uid
                          - revision
                          type: object
                        binding:
                          description: As in a record.
                          properties:
                            alreadyRolledOut:
                              description: True if the rollout was over before the record was created.
                              type: boolean
                            generation:
                              description: The workload's generation when the record was bound.
                              format: int64
                              type: integer
                            images:
                              description: The template's images.
                              items:
                                properties:
                                  container:
                                    description: The name of a container or init container.
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                  image:
                                    description: Its image reference.
                                    maxLength: 512
                                    minLength: 1
                                    type: string
                                required:
                                - container
                                - image
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            restartsFollowed:
                              description: How often spec.followRestarts has moved the binding to a template with another
                                restart stamp.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            revision:
                              description: The revision's number. Unset until the controller has numbered the template.
                              format: int64
                              type: integer
                            revisionName:
                              description: The name of the ReplicaSet or ControllerRevision.
                              maxLength: 253
                              minLength: 1
                              type: string
                            revisionUid:
                              description: The UID of the ReplicaSet or ControllerRevision.
                              maxLength: 64
                              minLength: 1
                              type: string
                            templateDigest:
                              description: The digest of the Pod template at that generation.
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            time:
                              description: When the intent was first found on the workload.
                              format: date-time
                              type: string
                            uid:
                              description: The workload's UID.
                              maxLength: 64
                              minLength: 1
                              type: string
                          required:
                          - uid
                          - generation
                          - templateDigest
                          - time
                          type: object
                        clocks:
                          description: As in a record.
                          properties:
                            cohort:
                              description: For a DaemonSet, the nodes that the rollout waits for. Those that join later count
                                only if their Pod fails.
                              properties:
                                nodes:
                                  description: A Bloom filter of their names.
                                  maxLength: 1024
                                  pattern: ^[0-9a-f]+$
                                  type: string
                                size:
                                  description: How many nodes that was.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                time:
                                  description: When every node first had its Pod of this revision.
                                  format: date-time
                                  type: string
                              required:
                              - time
                              - size
                              type: object
                            lapses:
                              description: For the automatic proof, the Pods that have failed most recently.
                              items:
                                properties:
                                  podUid:
                                    description: The Pod's UID.
                                    maxLength: 64
                                    minLength: 1
                                    type: string
                                  time:
                                    description: When it last crashed or lost readiness by its own fault.
                                    format: date-time
                                    type: string
                                  upSeconds:
                                    description: The longest that it had stayed up before.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                required:
                                - podUid
                                - time
                                - upSeconds
                                type: object
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            pausedSeconds:
                              description: Time spent in earlier pauses, which timeoutSeconds does not count.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            pausedTime:
                              description: When this record entered its present pause.
                              format: date-time
                              type: string
                            progress:
                              description: The stall clock and its high-water marks. Unset while it is stopped.
                              properties:
                                available:
                                  description: The most that have been available.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                grantedTime:
                                  description: Until when a Pod's slow start or stop, which its template allows, keeps the
                                    release from stalling.
                                  format: date-time
                                  type: string
                                old:
                                  description: The fewest Pods of other revisions that have remained.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                ready:
                                  description: The most that have been ready.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                time:
                                  description: When a mark last moved, or the stall clock restarted.
                                  format: date-time
                                  type: string
                                updated:
                                  description: The most Pods of this revision that have existed.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                              required:
                              - time
                              type: object
                            settling:
                              description: The clock of settleSeconds or of the automatic proof, while it runs.
                              properties:
                                endTime:
                                  description: Without settleSeconds, when the Pods will have shown that they stay up.
                                  format: date-time
                                  type: string
                                restarts:
                                  description: The sum of the containers' restart counts then.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                startTime:
                                  description: Since when completion has held.
                                  format: date-time
                                  type: string
                              required:
                              - startTime
                              type: object
                            unobservedGeneration:
                              description: The workload's generation at that time.
                              format: int64
                              type: integer
                            unobservedTime:
                              description: Since when the controller has not observed the workload's generation.
                              format: date-time
                              type: string
                          type: object
                        intent:
                          description: The attempt that the set found on the workload.
                          properties:
                            generation:
                              description: The workload's metadata.generation in the API server's response to the write.
                              format: int64
                              minimum: 1
                              type: integer
                            images:
                              description: Images that the Pod template must carry, compared as references. Containers that
                                are not listed are ignored.
                              items:
                                properties:
                                  container:
                                    description: The name of a container or init container.
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                  image:
                                    description: Its image reference.
                                    maxLength: 512
                                    minLength: 1
                                    type: string
                                required:
                                - container
                                - image
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-map-keys:
                              - container
                              x-kubernetes-list-type: map
                            revision:
                              description: The revision number that the release has, or is waiting to get.
                              format: int64
                              minimum: 1
                              type: integer
                            templateAnnotations:
                              additionalProperties:
                                maxLength: 1024
                                type: string
                              description: Annotations that the Pod template must carry, such as a release id or a configuration
                                checksum.
                              maxProperties: 16
                              type: object
                            templateDigest:
                              description: The SHA-256 of the RFC 8785 JSON of spec.template in the API server's response
                                to the write.
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            unstampedDigest:
                              description: 'Written by the commands for followRestarts: the template''s identity apart from
                                its restart stamps.'
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: intent needs at least one of images, templateAnnotations, templateDigest and revision
                            rule: (has(self.images) && size(self.images) > 0) || (has(self.templateAnnotations) && size(self.templateAnnotations)
                              > 0) || has(self.templateDigest) || has(self.revision)
                        pause:
                          description: As in a record.
                          properties:
                            endTime:
                              description: When the hold was seen to be over.
                              format: date-time
                              type: string
                            expiryTime:
                              description: When the pause runs out.
                              format: date-time
                              type: string
                            owner:
                              description: Who answers for the pause.
                              maxLength: 253
                              minLength: 1
                              type: string
                            reason:
                              description: Why the release is paused.
                              maxLength: 1024
                              type: string
                            startTime:
                              description: When the workload's unbroken hold was first seen, by this record or an earlier
                                one.
                              format: date-time
                              type: string
                          required:
                          - owner
                          - startTime
                          - expiryTime
                          type: object
                      required:
                      - intent
                      type: object
                    uid:
                      description: That record's UID. Unset if the member is judged afresh.
                      maxLength: 64
                      minLength: 1
                      type: string
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Why, in a sentence that also says what is serving.
                maxLength: 1024
                type: string
              objects:
                description: The result of each object that is no workload, and of each deletion that had to be awaited.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
                    failingTime:
                      description: Since when it has been Failing.
                      format: date-time
                      type: string
                    generation:
                      description: 'Set if it has been edited since the release wrote it: the generation that was judged.'
                      format: int64
                      minimum: 1
                      type: integer
                    kind:
                      description: Its kind.
                      maxLength: 64
                      minLength: 1
                      type: string
                    message:
                      description: Why, in a sentence.
                      maxLength: 320
                      type: string
                    name:
                      description: Its name. It is in the set's namespace, or in none.
                      maxLength: 253
                      minLength: 1
                      type: string
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    reference:
                      description: Set if a selector found it.
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          maxLength: 253
                          minLength: 1
                          type: string
                        clusterScoped:
                          description: True if it is in no namespace.
                          type: boolean
                        configuration:
                          description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has
                            a later one.
                          properties:
                            carriedOver:
                              description: True if an earlier release made the change, and this one found that it had still
                                not reached the Pods.
                              type: boolean
                            keys:
                              description: The keys that were added, changed or removed. Empty if the object could not be
                                read.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            message:
                              description: Why, in a sentence.
                              maxLength: 320
                              type: string
                            omittedKeys:
                              description: How many more keys changed than are listed.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            reason:
                              description: Why, in CamelCase.
                              maxLength: 64
                              minLength: 1
                              type: string
                            state:
                              description: The object's result when the command ended.
                              enum:
                              - Working
                              - Unverified
                              - NotLoaded
                              - Failing
                              type: string
                            time:
                              description: When the object was written or deleted.
                              format: date-time
                              type: string
                            users:
                              description: The workloads that use a changed key, the worst result first.
                              items:
                                properties:
                                  kind:
                                    description: The workload's kind.
                                    maxLength: 64
                                    minLength: 1
                                    type: string
                                  name:
                                    description: The workload's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  result:
                                    description: Missing, NotLoaded, Unknown, InVolume, RestartLater, Restarted or Loaded.
                                      More may be added.
                                    maxLength: 64
                                    minLength: 1
                                    type: string
                                required:
                                - kind
                                - name
                                - result
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - time
                          - state
                          - reason
                          - message
                          type: object
                        earlierStatus:
                          description: A digest of the status that it had just after the write, which is no evidence about
                            that write.
                          maxLength: 64
                          minLength: 1
                          type: string
                        generation:
                          description: The generation that the release left it at. A later one is judged as it stands.
                          format: int64
                          minimum: 1
                          type: integer
                        held:
                          description: True for a deleted object that a finalizer still held. The release waits until it is
                            gone.
                          type: boolean
                        kind:
                          description: Its kind.
                          maxLength: 64
                          minLength: 1
                          type: string
                        name:
                          description: Its name. It is in the set's namespace, or in none.
                          maxLength: 253
                          minLength: 1
                          type: string
                        resource:
                          description: The plural of its kind, as in the API's paths.
                          maxLength: 63
                          pattern: ^[a-z][-a-z0-9]*$
                          type: string
                        selectedBefore:
                          description: True for a Service that selected Pods before the release.
                          type: boolean
                        uid:
                          description: Its UID, so that another object of that name cannot answer for it.
                          maxLength: 64
                          minLength: 1
                          type: string
                        unchanged:
                          description: True if the release left it as it was.
                          type: boolean
                      required:
                      - apiVersion
                      - kind
                      - name
                      - resource
                      type: object
                    stallTime:
                      description: When it stalls the release, unless it works by then.
                      format: date-time
                      type: string
                    stalled:
                      description: True once that time has come. It can still recover.
                      type: boolean
                    state:
                      description: Working and Unverified pass, Waiting waits, and Failing fails once it has lasted.
                      enum:
                      - Failing
                      - Waiting
                      - Unverified
                      - Working
                      type: string
                    unread:
                      description: True if the operator may not read it, or something that it needs. A waiting command then
                        reports on it.
                      type: boolean
                    waitingTime:
                      description: Since when the release has waited for it, with no workload left to wait for.
                      format: date-time
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  - state
                  - reason
                  type: object
                maxItems: 4000
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The record's generation that this status describes; -1 until the operator has seen the record.
                format: int64
                type: integer
              phase:
                description: The verdict. Succeeded, Failed, Superseded, TargetLost, Rejected, Refused, NotObserved and Abandoned
                  are final.
                enum:
                - Pending
                - Progressing
                - Paused
                - Verifying
                - Stalled
                - PauseExpired
                - Inconclusive
                - TimedOut
                - Succeeded
                - Superseded
                - TargetLost
                - Rejected
                - Refused
                - NotObserved
                - Abandoned
                - Failed
                type: string
              reason:
                description: Why, in CamelCase. More reasons may be added.
                maxLength: 64
                minLength: 1
                type: string
              summary:
                description: Text for the columns of kubectl get. Programs should read the other fields.
                properties:
                  blocker:
                    description: The foremost active blocker.
                    maxLength: 320
                    type: string
                  image:
                    description: The release's first image.
                    maxLength: 512
                    type: string
                  ready:
                    description: Available Pods of this revision, out of those desired.
                    maxLength: 64
                    minLength: 1
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'the verdict is final: status.phase cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.phase) == has(oldSelf.phase) && (!has(self.phase)
                || self.phase == oldSelf.phase))'
            - message: 'the verdict is final: status.reason cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.reason) == has(oldSelf.reason) && (!has(self.reason)
                || self.reason == oldSelf.reason))'
            - message: 'the verdict is final: status.finishTime cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.finishTime) == has(oldSelf.finishTime) && (!has(self.finishTime)
                || self.finishTime == oldSelf.finishTime))'
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec
          message: 'spec.members is immutable: a set is one attempt, so create a new set under another name'
          rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.members) == has(oldSelf.spec.members) && (!has(self.spec.members)
            || self.spec.members == oldSelf.spec.members)'
        - fieldPath: .spec
          message: 'spec.objects is immutable: a set is one attempt, so create a new set under another name'
          rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.objects) == has(oldSelf.spec.objects) && (!has(self.spec.objects)
            || self.spec.objects == oldSelf.spec.objects)'
        - fieldPath: .spec
          message: 'spec.deleted is immutable: a set is one attempt, so create a new set under another name'
          rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.deleted) == has(oldSelf.spec.deleted) && (!has(self.spec.deleted)
            || self.spec.deleted == oldSelf.spec.deleted)'
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.owner
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/instance: release-observer
    app.kubernetes.io/name: release-observer
    app.kubernetes.io/version: 0.3.0
  name: releaseobservations.relobs.dev
spec:
  group: relobs.dev
  names:
    categories:
    - relobs-schema-3
    kind: ReleaseObservation
    listKind: ReleaseObservationList
    plural: releaseobservations
    shortNames:
    - relobs
    singular: releaseobservation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.binding.revision
      name: Revision
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.summary.ready
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stable")].reason
      name: Stable
      type: string
    - jsonPath: .status.summary.blocker
      name: Blocker
      type: string
    - jsonPath: .spec.owner
      name: Owner
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.summary.image
      name: Image
      priority: 1
      type: string
    - jsonPath: .status.pause.expiryTime
      name: Pause-Expiry
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One attempt to release one workload, and the lasting verdict on it.
        properties:
          apiVersion:
            description: The version of this schema.
            type: string
          kind:
            description: Always ReleaseObservation.
            type: string
          metadata:
            type: object
          spec:
            description: The release to observe.
            properties:
              acceptExisting:
                default: false
                description: Let an intent of images alone bind to a rollout that finished before the record was created.
                type: boolean
              acceptScaledToZero:
                description: 'If true, a workload succeeds with no Pod if the tool that wrote its template also wrote replicas:
                  0, or if an autoscaler can wake it. Unset means false.'
                type: boolean
              acceptance:
                description: Checks that must pass after the rollout. Immutable.
                properties:
                  checks:
                    description: Every one must pass.
                    items:
                      properties:
                        name:
                          description: The name under which the check's result is attested.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - checks
                type: object
              attestations:
                description: Results of checks. One counts only if it names the bound revision and was added after Verifying
                  began. Append-only.
                items:
                  properties:
                    by:
                      description: Who ran it. This is a claim, not an authenticated identity.
                      maxLength: 253
                      minLength: 1
                      type: string
                    check:
                      description: The acceptance check that was run.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    message:
                      description: What the check found.
                      maxLength: 1024
                      type: string
                    result:
                      description: Its result.
                      enum:
                      - Passed
                      - Failed
                      type: string
                    revision:
                      description: 'The revision that was checked: status.binding.revision.'
                      format: int64
                      minimum: 1
                      type: integer
                    revisionUid:
                      description: 'The revision object that was checked: status.binding.revisionUid.'
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - check
                  - result
                  - revision
                  - revisionUid
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: spec.attestations is append-only
                  rule: size(self) >= size(oldSelf) && [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
                    19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31].all(i, i >= size(oldSelf) || self[i] == oldSelf[i])
              blocking:
                default: true
                description: If false, the record never holds up or fails Helm, Flux or Argo CD.
                type: boolean
              decision:
                description: What the owner chose to do.
                properties:
                  action:
                    description: Hold silences the record's alerts until expiryTime, and Abandon closes the record. None acts
                      on the workload.
                    enum:
                    - Repair
                    - Hold
                    - Rollback
                    - Abandon
                    type: string
                  by:
                    description: Who decided. This is a claim, not an authenticated identity.
                    maxLength: 253
                    minLength: 1
                    type: string
                  expiryTime:
                    description: When a Hold ends.
                    format: date-time
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time between the years 2000 and 2999
                      rule: self >= timestamp('2000-01-01T00:00:00Z') && self < timestamp('3000-01-01T00:00:00Z')
                  reason:
                    description: Why.
                    maxLength: 1024
                    type: string
                required:
                - action
                type: object
                x-kubernetes-validations:
                - message: the decision Hold needs an expiryTime
                  rule: self.action != 'Hold' || has(self.expiryTime)
              followRestarts:
                description: If true, an edit that changes only a known restart stamp, as kubectl rollout restart does, continues
                  this attempt. Unset means false.
                type: boolean
              intent:
                description: The release that is meant. All that is given must hold. Immutable.
                properties:
                  generation:
                    description: The workload's metadata.generation in the API server's response to the write.
                    format: int64
                    minimum: 1
                    type: integer
                  images:
                    description: Images that the Pod template must carry, compared as references. Containers that are not
                      listed are ignored.
                    items:
                      properties:
                        container:
                          description: The name of a container or init container.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        image:
                          description: Its image reference.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - container
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - container
                    x-kubernetes-list-type: map
                  revision:
                    description: The revision number that the release has, or is waiting to get.
                    format: int64
                    minimum: 1
                    type: integer
                  templateAnnotations:
                    additionalProperties:
                      maxLength: 1024
                      type: string
                    description: Annotations that the Pod template must carry, such as a release id or a configuration checksum.
                    maxProperties: 16
                    type: object
                  templateDigest:
                    description: The SHA-256 of the RFC 8785 JSON of spec.template in the API server's response to the write.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  unstampedDigest:
                    description: 'Written by the commands for followRestarts: the template''s identity apart from its restart
                      stamps.'
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: intent needs at least one of images, templateAnnotations, templateDigest and revision
                  rule: (has(self.images) && size(self.images) > 0) || (has(self.templateAnnotations) && size(self.templateAnnotations)
                    > 0) || has(self.templateDigest) || has(self.revision)
              maxUnreachable:
                description: 'How many Pods on nodes that are not ready success may leave out: a number, or a percentage of
                  the desired Pods, rounded down. Unset means 0.'
                maximum: 2147483647
                minimum: 0
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
              minAvailableReplicas:
                default: 1
                description: The fewest available Pods that prove the release. 0 accepts a workload that is scaled to zero.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              origin:
                default: Declared
                description: Automatic records are made by the operator, and are subject to retention. Immutable.
                enum:
                - Declared
                - Automatic
                type: string
              owner:
                description: Who chooses repair, hold or rollback. Alerts carry it as a label.
                maxLength: 253
                pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                type: string
              pause:
                description: Who answers for a pause of this release, and how long it may last.
                properties:
                  expiryTime:
                    description: When a pause runs out. It outranks maxSeconds, unless it is before the pause's start.
                    format: date-time
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time between the years 2000 and 2999
                      rule: self >= timestamp('2000-01-01T00:00:00Z') && self < timestamp('3000-01-01T00:00:00Z')
                  maxSeconds:
                    description: How long a pause may last from its start. Else the workload's relobs.dev/pause-expiry annotation,
                      else 3600.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  owner:
                    description: Who answers for a pause. Else the workload's relobs.dev/pause-owner annotation, else spec.owner.
                    maxLength: 253
                    pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                    type: string
                  reason:
                    description: Why the release is paused. Else the workload's relobs.dev/pause-reason annotation.
                    maxLength: 1024
                    type: string
                type: object
              refusal:
                description: Set when the API server refused the submission itself. Immutable.
                properties:
                  message:
                    description: The API server's answer.
                    maxLength: 4096
                    minLength: 1
                    type: string
                required:
                - message
                type: object
              settleSeconds:
                description: How long completion must hold without a container restart; 0 succeeds at completion. Unset, one
                  Pod must have been ready for 10 seconds and passed its liveness probes, and each Pod that has failed must
                  have stayed up since.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              source:
                description: Where the release came from and who shipped it. These are claims, and nothing checks them. Immutable.
                properties:
                  actor:
                    description: Who shipped it.
                    maxLength: 253
                    minLength: 1
                    type: string
                  commit:
                    description: The commit that was released.
                    maxLength: 253
                    minLength: 1
                    type: string
                  repository:
                    description: The repository that it is in.
                    maxLength: 512
                    minLength: 1
                    type: string
                  tool:
                    description: What shipped it, such as helm or kubectl.
                    maxLength: 253
                    minLength: 1
                    type: string
                  url:
                    description: A link to the pipeline run or the change.
                    maxLength: 1024
                    minLength: 1
                    type: string
                type: object
              stallSeconds:
                description: How long the rollout may make no progress. Unset, it is the Deployment's progress deadline, or
                  else 600 plus the workload's minReadySeconds, and at least as long as a starting Pod's probes allow.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              target:
                description: The workload. Immutable.
                properties:
                  kind:
                    default: Deployment
                    description: The workload's kind.
                    enum:
                    - Deployment
                    - StatefulSet
                    - DaemonSet
                    - Job
                    - Rollout
                    type: string
                  name:
                    description: The workload's name, in the record's own namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  uid:
                    description: The workload's UID. Required with intent.revision or intent.generation. Without it, the record
                      binds to the workload that first matches the intent.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              timeoutSeconds:
                default: 1800
                description: The observer's budget from the record's creation, not counting time in Paused or PauseExpired.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              ttlSecondsAfterFinished:
                description: Delete the record this long after its final verdict. Unset keeps it.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              watchSeconds:
                description: How long after success the release's Pods are watched, for the condition Stable. Unset means
                  1800, and 0 turns it off.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - target
            - intent
            - owner
            type: object
            x-kubernetes-validations:
            - message: 'spec.target is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.target) == has(oldSelf.target) && (!has(self.target) || self.target == oldSelf.target)
            - message: 'spec.intent is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.intent) == has(oldSelf.intent) && (!has(self.intent) || self.intent == oldSelf.intent)
            - message: 'spec.origin is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.origin) == has(oldSelf.origin) && (!has(self.origin) || self.origin == oldSelf.origin)
            - message: 'spec.acceptance is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.acceptance) == has(oldSelf.acceptance) && (!has(self.acceptance) || self.acceptance == oldSelf.acceptance)
            - message: 'spec.refusal is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.refusal) == has(oldSelf.refusal) && (!has(self.refusal) || self.refusal == oldSelf.refusal)
            - message: 'spec.source is immutable: a record is one attempt, so create a new record under another name'
              rule: has(self.source) == has(oldSelf.source) && (!has(self.source) || self.source == oldSelf.source)
            - message: 'spec.target.uid is required with intent.revision or intent.generation: a recreated workload repeats
                both'
              rule: has(self.target.uid) || !(has(self.intent.revision) || has(self.intent.generation))
            - message: spec.attestations is append-only
              rule: '!has(oldSelf.attestations) || size(oldSelf.attestations) == 0 || has(self.attestations)'
          status:
            default:
              observedGeneration: -1
            description: The verdict and its evidence. Only the operator writes it.
            properties:
              baseline:
                description: The workload before this release had a revision. It tells revisions that came later from those
                  already there.
                properties:
                  revision:
                    description: Its highest revision number then, or 0 if it had none.
                    format: int64
                    type: integer
                  uid:
                    description: The workload's UID.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - uid
                - revision
                type: object
              binding:
                description: The workload and revision that the record is about.
                properties:
                  alreadyRolledOut:
                    description: True if the rollout was over before the record was created.
                    type: boolean
                  generation:
                    description: The workload's generation when the record was bound.
                    format: int64
                    type: integer
                  images:
                    description: The template's images.
                    items:
                      properties:
                        container:
                          description: The name of a container or init container.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        image:
                          description: Its image reference.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - container
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  restartsFollowed:
                    description: How often spec.followRestarts has moved the binding to a template with another restart stamp.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  revision:
                    description: The revision's number. Unset until the controller has numbered the template.
                    format: int64
                    type: integer
                  revisionName:
                    description: The name of the ReplicaSet or ControllerRevision.
                    maxLength: 253
                    minLength: 1
                    type: string
                  revisionUid:
                    description: The UID of the ReplicaSet or ControllerRevision.
                    maxLength: 64
                    minLength: 1
                    type: string
                  templateDigest:
                    description: The digest of the Pod template at that generation.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  time:
                    description: When the intent was first found on the workload.
                    format: date-time
                    type: string
                  uid:
                    description: The workload's UID.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - uid
                - generation
                - templateDigest
                - time
                type: object
              blockers:
                description: What holds the release up, or once did. Active ones come first.
                items:
                  properties:
                    active:
                      description: False once it has cleared, or the record is final.
                      type: boolean
                    firstFailure:
                      description: For a crash, the first exit that was seen. Later ones are often only its consequence.
                      properties:
                        exitCode:
                          description: The container's exit code.
                          format: int64
                          type: integer
                        message:
                          description: Why the runtime could not start the container. What a container wrote itself is not
                            stored.
                          maxLength: 256
                          type: string
                        reason:
                          description: The kubelet's reason, such as Error or OOMKilled.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - exitCode
                      type: object
                    firstSeenTime:
                      description: When it was first seen.
                      format: date-time
                      type: string
                    hint:
                      description: What to do about it.
                      maxLength: 512
                      type: string
                    kind:
                      description: The kind of gate, such as ResourceQuota or ImagePull. More kinds may be added.
                      maxLength: 64
                      minLength: 1
                      type: string
                    lastFailure:
                      description: For a crash, the latest exit.
                      properties:
                        exitCode:
                          description: The container's exit code.
                          format: int64
                          type: integer
                        message:
                          description: Why the runtime could not start the container. What a container wrote itself is not
                            stored.
                          maxLength: 256
                          type: string
                        reason:
                          description: The kubelet's reason, such as Error or OOMKilled.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - exitCode
                      type: object
                    lastSeenTime:
                      description: When it last changed or, if it is not active, when it ended.
                      format: date-time
                      type: string
                    message:
                      description: What the cluster reported, redacted and capped.
                      maxLength: 512
                      type: string
                    name:
                      description: The quota, webhook, policy, missing object or container.
                      maxLength: 253
                      minLength: 1
                      type: string
                    object:
                      description: Where it was reported, as Kind/name.
                      maxLength: 320
                      type: string
                  required:
                  - kind
                  - message
                  - active
                  - firstSeenTime
                  - lastSeenTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              change:
                description: What the release changed and who made the edit, as found at binding. Names and commits are claims.
                properties:
                  application:
                    description: The Helm release, Argo CD Application or Flux object that the workload says it belongs to.
                    maxLength: 253
                    minLength: 1
                    type: string
                  cause:
                    description: The annotation kubernetes.io/change-cause, unless it was left from an earlier release.
                    maxLength: 512
                    type: string
                  commit:
                    description: The commit that an annotation names, unless it was left from an earlier release.
                    maxLength: 253
                    minLength: 1
                    type: string
                  fields:
                    description: How the Pod template differs from that revision's.
                    items:
                      properties:
                        from:
                          description: Its earlier value. Unset if it had none. Values of env, args, command and annotations
                            are never kept.
                          maxLength: 200
                          type: string
                        path:
                          description: The field, within the Pod template.
                          maxLength: 200
                          type: string
                        to:
                          description: Its new value. Unset if it has none.
                          maxLength: 200
                          type: string
                      required:
                      - path
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  manager:
                    description: The field manager that made the edit.
                    maxLength: 253
                    minLength: 1
                    type: string
                  omittedFields:
                    description: How many more fields differ than are listed.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  previousRevision:
                    description: The revision that this release replaced.
                    format: int64
                    type: integer
                  rollbackTo:
                    description: The earlier revision whose template this release puts back.
                    format: int64
                    type: integer
                type: object
              clocks:
                description: The operator's running clocks.
                properties:
                  cohort:
                    description: For a DaemonSet, the nodes that the rollout waits for. Those that join later count only if
                      their Pod fails.
                    properties:
                      nodes:
                        description: A Bloom filter of their names.
                        maxLength: 1024
                        pattern: ^[0-9a-f]+$
                        type: string
                      size:
                        description: How many nodes that was.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      time:
                        description: When every node first had its Pod of this revision.
                        format: date-time
                        type: string
                    required:
                    - time
                    - size
                    type: object
                  lapses:
                    description: For the automatic proof, the Pods that have failed most recently.
                    items:
                      properties:
                        podUid:
                          description: The Pod's UID.
                          maxLength: 64
                          minLength: 1
                          type: string
                        time:
                          description: When it last crashed or lost readiness by its own fault.
                          format: date-time
                          type: string
                        upSeconds:
                          description: The longest that it had stayed up before.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      required:
                      - podUid
                      - time
                      - upSeconds
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  pausedSeconds:
                    description: Time spent in earlier pauses, which timeoutSeconds does not count.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  pausedTime:
                    description: When this record entered its present pause.
                    format: date-time
                    type: string
                  progress:
                    description: The stall clock and its high-water marks. Unset while it is stopped.
                    properties:
                      available:
                        description: The most that have been available.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      grantedTime:
                        description: Until when a Pod's slow start or stop, which its template allows, keeps the release from
                          stalling.
                        format: date-time
                        type: string
                      old:
                        description: The fewest Pods of other revisions that have remained.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      ready:
                        description: The most that have been ready.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      time:
                        description: When a mark last moved, or the stall clock restarted.
                        format: date-time
                        type: string
                      updated:
                        description: The most Pods of this revision that have existed.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    required:
                    - time
                    type: object
                  settling:
                    description: The clock of settleSeconds or of the automatic proof, while it runs.
                    properties:
                      endTime:
                        description: Without settleSeconds, when the Pods will have shown that they stay up.
                        format: date-time
                        type: string
                      restarts:
                        description: The sum of the containers' restart counts then.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      startTime:
                        description: Since when completion has held.
                        format: date-time
                        type: string
                    required:
                    - startTime
                    type: object
                  unobservedGeneration:
                    description: The workload's generation at that time.
                    format: int64
                    type: integer
                  unobservedTime:
                    description: Since when the controller has not observed the workload's generation.
                    format: date-time
                    type: string
                type: object
              conditions:
                description: The verdict as standard conditions.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    observedGeneration:
                      description: The record's generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: Succeeded, Finished, RolloutComplete, ArtifactVerified or Current; after success also Stable;
                        on a blocking record also Ready, Reconciling and Stalled.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deadlineTime:
                description: When the operator will next change the phase unless something happens. Unset if time alone changes
                  nothing.
                format: date-time
                type: string
              finishTime:
                description: When the verdict became final.
                format: date-time
                type: string
              imageIDs:
                description: The images that ran. They are evidence, and never refute a release.
                items:
                  properties:
                    container:
                      description: The container's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    imageID:
                      description: The image as the container runtime reported it.
                      maxLength: 512
                      type: string
                  required:
                  - container
                  - imageID
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Why, in a sentence that also says what is serving.
                maxLength: 1024
                type: string
              observedGeneration:
                description: The record's generation that this status describes; -1 until the operator has seen the record.
                format: int64
                type: integer
              pause:
                description: The latest pause.
                properties:
                  endTime:
                    description: When the hold was seen to be over.
                    format: date-time
                    type: string
                  expiryTime:
                    description: When the pause runs out.
                    format: date-time
                    type: string
                  owner:
                    description: Who answers for the pause.
                    maxLength: 253
                    minLength: 1
                    type: string
                  reason:
                    description: Why the release is paused.
                    maxLength: 1024
                    type: string
                  startTime:
                    description: When the workload's unbroken hold was first seen, by this record or an earlier one.
                    format: date-time
                    type: string
                required:
                - owner
                - startTime
                - expiryTime
                type: object
              phase:
                description: The verdict. Succeeded, Failed, Superseded, TargetLost, Rejected, Refused, NotObserved and Abandoned
                  are final.
                enum:
                - Pending
                - Progressing
                - Paused
                - Verifying
                - Stalled
                - PauseExpired
                - Inconclusive
                - TimedOut
                - Succeeded
                - Superseded
                - TargetLost
                - Rejected
                - Refused
                - NotObserved
                - Abandoned
                - Failed
                type: string
              reason:
                description: Why, in CamelCase. More reasons may be added.
                maxLength: 64
                minLength: 1
                type: string
              replicas:
                description: Pod counts, as last seen while the record was open.
                properties:
                  available:
                    description: Available Pods of this revision.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  desired:
                    description: Pods that the workload asks for.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  oldAvailable:
                    description: Available Pods of other revisions.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  oldTerminating:
                    description: Pods of other revisions that are still shutting down.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  updated:
                    description: Pods of this revision.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              stability:
                description: The watch after success. The condition Stable has its result.
                properties:
                  downWhenReplaced:
                    description: Whether the release was down when the next one replaced it.
                    type: boolean
                  endTime:
                    description: When the window ends, or ended.
                    format: date-time
                    type: string
                  failingBefore:
                    description: The kinds of blocker with which the previous release was failing.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  regressed:
                    description: Whether the condition Stable is False, which a field selector cannot ask of a condition.
                    type: boolean
                  restarts:
                    description: The sum of the containers' restart counts when it began.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  startTime:
                    description: When the window began. Unset until the release has a Pod.
                    format: date-time
                    type: string
                type: object
              summary:
                description: Text for the columns of kubectl get. Programs should read the other fields.
                properties:
                  blocker:
                    description: The foremost active blocker.
                    maxLength: 320
                    type: string
                  image:
                    description: The release's first image.
                    maxLength: 512
                    type: string
                  ready:
                    description: Available Pods of this revision, out of those desired.
                    maxLength: 64
                    minLength: 1
                    type: string
                type: object
              supersededBy:
                description: What replaced the release.
                properties:
                  fields:
                    description: The first few ways in which that template differs from this release's.
                    items:
                      properties:
                        from:
                          description: Its earlier value. Unset if it had none. Values of env, args, command and annotations
                            are never kept.
                          maxLength: 200
                          type: string
                        path:
                          description: The field, within the Pod template.
                          maxLength: 200
                          type: string
                        to:
                          description: Its new value. Unset if it has none.
                          maxLength: 200
                          type: string
                      required:
                      - path
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  generation:
                    description: The workload's generation then.
                    format: int64
                    type: integer
                  images:
                    description: The images of its template.
                    items:
                      properties:
                        container:
                          description: The name of a container or init container.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        image:
                          description: Its image reference.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - container
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  manager:
                    description: The field manager that wrote that template. This is a claim.
                    maxLength: 253
                    minLength: 1
                    type: string
                  revision:
                    description: The workload's revision when the replacement was seen. Unset until the controller has numbered
                      it.
                    format: int64
                    type: integer
                required:
                - generation
                type: object
              timeline:
                description: Changes of phase and reason. When full, it keeps the first entries and the latest.
                items:
                  properties:
                    phase:
                      description: The new phase.
                      enum:
                      - Pending
                      - Progressing
                      - Paused
                      - Verifying
                      - Stalled
                      - PauseExpired
                      - Inconclusive
                      - TimedOut
                      - Succeeded
                      - Superseded
                      - TargetLost
                      - Rejected
                      - Refused
                      - NotObserved
                      - Abandoned
                      - Failed
                      type: string
                    reason:
                      description: The new reason.
                      maxLength: 64
                      minLength: 1
                      type: string
                    time:
                      description: When the phase or reason changed.
                      format: date-time
                      type: string
                  required:
                  - time
                  - phase
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              verification:
                description: The acceptance checks, from the moment they may be attested.
                properties:
                  checks:
                    description: The state of each check.
                    items:
                      properties:
                        name:
                          description: The check's name.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        result:
                          description: What the attestations that count say.
                          enum:
                          - Open
                          - Passed
                          - Failed
                          type: string
                      required:
                      - name
                      - result
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  earlyAttestations:
                    description: How many attestations existed by then. They do not count.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  startTime:
                    description: When Verifying began.
                    format: date-time
                    type: string
                required:
                - startTime
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'the verdict is final: status.phase cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.phase) == has(oldSelf.phase) && (!has(self.phase)
                || self.phase == oldSelf.phase))'
            - message: 'the verdict is final: status.reason cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.reason) == has(oldSelf.reason) && (!has(self.reason)
                || self.reason == oldSelf.reason))'
            - message: 'the verdict is final: status.binding cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.binding) == has(oldSelf.binding) && (!has(self.binding)
                || self.binding == oldSelf.binding))'
            - message: 'the verdict is final: status.finishTime cannot be changed or removed'
              rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.finishTime) == has(oldSelf.finishTime) && (!has(self.finishTime)
                || self.finishTime == oldSelf.finishTime))'
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.target.name
    - jsonPath: .spec.owner
    - jsonPath: .spec.decision.action
    - jsonPath: .status.summary.blocker
    - jsonPath: .status.stability.regressed
    served: true
    storage: true
    subresources:
      status: {}
