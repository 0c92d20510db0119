# Generated from operator/release_observer/api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releasesets.relobs.dev
spec:
  group: relobs.dev
  scope: Namespaced
  names:
    kind: ReleaseSet
    listKind: ReleaseSetList
    plural: releasesets
    singular: releaseset
    shortNames:
    - relset
    categories:
    - relobs-schema-3
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.owner
    additionalPrinterColumns:
    - name: Phase
      jsonPath: .status.phase
      type: string
    - name: Reason
      jsonPath: .status.reason
      type: string
    - name: Succeeded
      jsonPath: .status.summary.ready
      type: string
    - name: Stable
      jsonPath: .status.conditions[?(@.type=="Stable")].reason
      type: string
    - name: Blocker
      jsonPath: .status.summary.blocker
      type: string
    - name: Owner
      jsonPath: .spec.owner
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.message
      type: string
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
            description: The version of this schema.
          kind:
            type: string
            description: Always ReleaseSet.
          metadata:
            type: object
          spec:
            description: The release to observe.
            properties:
              owner:
                description: Who answers for the release. It is also the owner of the records that a selector leads to.
                maxLength: 253
                pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                type: string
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
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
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
              objects:
                description: The release's objects that are not workloads, and so have no record. Immutable.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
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
                    clusterScoped:
                      description: True if it is in no namespace.
                      type: boolean
                    uid:
                      description: Its UID, so that another object of that name cannot answer for it.
                      maxLength: 64
                      minLength: 1
                      type: string
                    generation:
                      description: The generation that the release left it at. A later one is judged as it stands.
                      minimum: 1
                      type: integer
                      format: int64
                    unchanged:
                      description: True if the release left it as it was.
                      type: boolean
                    earlierStatus:
                      description: A digest of the status that it had just after the write, which is no evidence about that
                        write.
                      maxLength: 64
                      minLength: 1
                      type: string
                    selectedBefore:
                      description: True for a Service that selected Pods before the release.
                      type: boolean
                    configuration:
                      description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has a later
                        one.
                      properties:
                        time:
                          description: When the object was written or deleted.
                          format: date-time
                          type: string
                        keys:
                          description: The keys that were added, changed or removed. Empty if the object could not be read.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        omittedKeys:
                          description: How many more keys changed than are listed.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          format: int32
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
                        carriedOver:
                          description: True if an earlier release made the change, and this one found that it had still not
                            reached the Pods.
                          type: boolean
                        state:
                          description: The object's result when the command ended.
                          enum:
                          - Working
                          - Unverified
                          - NotLoaded
                          - Failing
                          type: string
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                      required:
                      - time
                      - state
                      - reason
                      - message
                      type: object
                    held:
                      description: True for a deleted object that a finalizer still held. The release waits until it is gone.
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
              deleted:
                description: What the release deleted, workloads included. Immutable.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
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
                    clusterScoped:
                      description: True if it is in no namespace.
                      type: boolean
                    uid:
                      description: Its UID, so that another object of that name cannot answer for it.
                      maxLength: 64
                      minLength: 1
                      type: string
                    generation:
                      description: The generation that the release left it at. A later one is judged as it stands.
                      minimum: 1
                      type: integer
                      format: int64
                    unchanged:
                      description: True if the release left it as it was.
                      type: boolean
                    earlierStatus:
                      description: A digest of the status that it had just after the write, which is no evidence about that
                        write.
                      maxLength: 64
                      minLength: 1
                      type: string
                    selectedBefore:
                      description: True for a Service that selected Pods before the release.
                      type: boolean
                    configuration:
                      description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has a later
                        one.
                      properties:
                        time:
                          description: When the object was written or deleted.
                          format: date-time
                          type: string
                        keys:
                          description: The keys that were added, changed or removed. Empty if the object could not be read.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        omittedKeys:
                          description: How many more keys changed than are listed.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          format: int32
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
                        carriedOver:
                          description: True if an earlier release made the change, and this one found that it had still not
                            reached the Pods.
                          type: boolean
                        state:
                          description: The object's result when the command ended.
                          enum:
                          - Working
                          - Unverified
                          - NotLoaded
                          - Failing
                          type: string
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                      required:
                      - time
                      - state
                      - reason
                      - message
                      type: object
                    held:
                      description: True for a deleted object that a finalizer still held. The release waits until it is gone.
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
              selector:
                description: 'In place of members and objects: the labels of the workloads, Jobs and other objects that make
                  up the release, as they stand when the operator first sees the set. {} selects all in the namespace. Immutable.'
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that a member must have.
                    maxProperties: 32
                    type: object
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
                type: object
              skipped:
                description: What is left out, as Kind/name, though the selector matches it or a member owns it.
                items:
                  maxLength: 320
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              strict:
                description: If true, a release with a member that could not be verified is Inconclusive.
                type: boolean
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
                        state:
                          description: Working and Unverified pass, Waiting waits, and Failing fails once it has lasted.
                          enum:
                          - Failing
                          - Waiting
                          - Unverified
                          - Working
                          type: string
                        reason:
                          description: Why, in CamelCase.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why, in a sentence.
                          maxLength: 320
                          type: string
                        generation:
                          description: 'Set if it has been edited since the release wrote it: the generation that was judged.'
                          minimum: 1
                          type: integer
                          format: int64
                        waitingTime:
                          description: Since when the release has waited for it, with no workload left to wait for.
                          format: date-time
                          type: string
                        failingTime:
                          description: Since when it has been Failing.
                          format: date-time
                          type: string
                        stallTime:
                          description: When it stalls the release, unless it works by then.
                          format: date-time
                          type: string
                        stalled:
                          description: True once that time has come. It can still recover.
                          type: boolean
                        unread:
                          description: True if the operator may not read it, or something that it needs. A waiting command
                            then reports on it.
                          type: boolean
                        reference:
                          description: Set if a selector found it.
                          properties:
                            apiVersion:
                              description: The object's API group and version.
                              maxLength: 253
                              minLength: 1
                              type: string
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
                            clusterScoped:
                              description: True if it is in no namespace.
                              type: boolean
                            uid:
                              description: Its UID, so that another object of that name cannot answer for it.
                              maxLength: 64
                              minLength: 1
                              type: string
                            generation:
                              description: The generation that the release left it at. A later one is judged as it stands.
                              minimum: 1
                              type: integer
                              format: int64
                            unchanged:
                              description: True if the release left it as it was.
                              type: boolean
                            earlierStatus:
                              description: A digest of the status that it had just after the write, which is no evidence about
                                that write.
                              maxLength: 64
                              minLength: 1
                              type: string
                            selectedBefore:
                              description: True for a Service that selected Pods before the release.
                              type: boolean
                            configuration:
                              description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports
                                has a later one.
                              properties:
                                time:
                                  description: When the object was written or deleted.
                                  format: date-time
                                  type: string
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
                                omittedKeys:
                                  description: How many more keys changed than are listed.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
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
                                carriedOver:
                                  description: True if an earlier release made the change, and this one found that it had
                                    still not reached the Pods.
                                  type: boolean
                                state:
                                  description: The object's result when the command ended.
                                  enum:
                                  - Working
                                  - Unverified
                                  - NotLoaded
                                  - Failing
                                  type: string
                                reason:
                                  description: Why, in CamelCase.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                message:
                                  description: Why, in a sentence.
                                  maxLength: 320
                                  type: string
                              required:
                              - time
                              - state
                              - reason
                              - message
                              type: object
                            held:
                              description: True for a deleted object that a finalizer still held. The release waits until
                                it is gone.
                              type: boolean
                          required:
                          - apiVersion
                          - kind
                          - name
                          - resource
                          type: object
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
              submission:
                description: How the command that made the release ended. Immutable.
                properties:
                  exitCode:
                    default: 0
                    description: The exit code of the command that made the release.
                    type: integer
                    format: int64
                  unrecorded:
                    description: Its writes that got no record, as Kind/name.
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
                  notRestored:
                    description: For a rollback, the workloads that it should have restored and did not, as Kind/name.
                    items:
                      maxLength: 320
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  meantToDelete:
                    description: True if deleting was the command's purpose, as it is of kubectl delete and helm uninstall.
                    type: boolean
                type: object
              source:
                description: Where the release came from and who shipped it. These are claims, and nothing checks them. Immutable.
                properties:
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
                  url:
                    description: A link to the pipeline run or the change.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  actor:
                    description: Who shipped it.
                    maxLength: 253
                    minLength: 1
                    type: string
                  tool:
                    description: What shipped it, such as helm or kubectl.
                    maxLength: 253
                    minLength: 1
                    type: string
                type: object
              blocking:
                default: true
                description: If false, the set never holds up or fails Helm, Flux or Argo CD.
                type: boolean
              claimed:
                description: If false, the operator switches it on, and nobody can switch it off. Flux with force enabled
                  then makes the set anew at every reconciliation.
                type: boolean
              timeoutSeconds:
                description: The timeoutSeconds of selected members. Like the next seven, it outranks their annotations.
                maximum: 2147483647
                minimum: 1
                type: integer
                format: int32
              stallSeconds:
                description: The stallSeconds of selected members, and how long an object may be Waiting.
                maximum: 2147483647
                minimum: 1
                type: integer
                format: int32
              settleSeconds:
                description: The settleSeconds of selected members.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
              watchSeconds:
                description: The watchSeconds of selected members.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
              minAvailableReplicas:
                description: The minAvailableReplicas of selected members.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
              maxUnreachable:
                description: The maxUnreachable of selected members.
                maximum: 2147483647
                minimum: 0
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
              followRestarts:
                description: The followRestarts of selected members.
                type: boolean
              pause:
                description: Who answers for a pause of a selected member, and how long it may last.
                properties:
                  owner:
                    description: Who answers for a pause.
                    maxLength: 253
                    pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                    type: string
                  reason:
                    description: Why a member may be paused.
                    maxLength: 1024
                    type: string
                  maxSeconds:
                    description: How long a pause may last from its start.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    format: int32
                type: object
              ttlSecondsAfterFinished:
                description: Delete the set this long after its final verdict. Unset keeps it.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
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
            description: The verdict and its evidence. Only the operator writes it.
            default:
              observedGeneration: -1
            properties:
              observedGeneration:
                description: The record's generation that this status describes; -1 until the operator has seen the record.
                type: integer
                format: int64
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
              message:
                description: Why, in a sentence that also says what is serving.
                maxLength: 1024
                type: string
              finishTime:
                description: When the verdict became final.
                format: date-time
                type: string
              conditions:
                description: The verdict as standard conditions.
                items:
                  properties:
                    type:
                      description: Succeeded, Finished, RolloutComplete, ArtifactVerified or Current; after success also Stable;
                        on a blocking record also Ready, Reconciling and Stalled.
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
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The record's generation that the condition describes.
                      type: integer
                      format: int64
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
              members:
                description: Each member's verdict. It stays here after the member's record is gone.
                items:
                  properties:
                    name:
                      description: The member's record or, if it is judged afresh, the record that its attempt already had.
                      maxLength: 253
                      minLength: 1
                      type: string
                    uid:
                      description: That record's UID. Unset if the member is judged afresh.
                      maxLength: 64
                      minLength: 1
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
                    message:
                      description: Why, in a sentence.
                      maxLength: 320
                      type: string
                    blocker:
                      description: The foremost blocker that holds it up or, if it has failed, that did.
                      maxLength: 320
                      type: string
                    stuckTime:
                      description: Since when it has had a blocker that will not clear by itself.
                      format: date-time
                      type: string
                    current:
                      description: Whether its attempt is still the workload's template.
                      type: boolean
                    stable:
                      description: The reason of its condition Stable.
                      maxLength: 64
                      minLength: 1
                      type: string
                    carriedOver:
                      description: True if a selector found an attempt from before this release. Deleting its workload does
                        not fail the set.
                      type: boolean
                    newTemplate:
                      description: True if it was scaled to zero with a template that no Pod has ever run.
                      type: boolean
                    ownedBy:
                      description: Set for a workload that is a member because this object of the release, as Kind/name, owns
                        it.
                      maxLength: 320
                      type: string
                    tracking:
                      description: Set if the attempt already had a record. It is then judged afresh, and this is the operator's
                        working state.
                      properties:
                        intent:
                          description: The attempt that the set found on the workload.
                          properties:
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
                            revision:
                              description: The revision number that the release has, or is waiting to get.
                              minimum: 1
                              type: integer
                              format: int64
                            generation:
                              description: The workload's metadata.generation in the API server's response to the write.
                              minimum: 1
                              type: integer
                              format: int64
                          type: object
                          x-kubernetes-validations:
                          - message: intent needs at least one of images, templateAnnotations, templateDigest and revision
                            rule: (has(self.images) && size(self.images) > 0) || (has(self.templateAnnotations) && size(self.templateAnnotations)
                              > 0) || has(self.templateDigest) || has(self.revision)
                        binding:
                          description: As in a record.
                          properties:
                            uid:
                              description: The workload's UID.
                              maxLength: 64
                              minLength: 1
                              type: string
                            generation:
                              description: The workload's generation when the record was bound.
                              type: integer
                              format: int64
                            templateDigest:
                              description: The digest of the Pod template at that generation.
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            revision:
                              description: The revision's number. Unset until the controller has numbered the template.
                              type: integer
                              format: int64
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
                            time:
                              description: When the intent was first found on the workload.
                              format: date-time
                              type: string
                            alreadyRolledOut:
                              description: True if the rollout was over before the record was created.
                              type: boolean
                            restartsFollowed:
                              description: How often spec.followRestarts has moved the binding to a template with another
                                restart stamp.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                              format: int32
                          required:
                          - uid
                          - generation
                          - templateDigest
                          - time
                          type: object
                        baseline:
                          description: As in a record.
                          properties:
                            uid:
                              description: The workload's UID.
                              maxLength: 64
                              minLength: 1
                              type: string
                            revision:
                              description: Its highest revision number then, or 0 if it had none.
                              type: integer
                              format: int64
                          required:
                          - uid
                          - revision
                          type: object
                        pause:
                          description: As in a record.
                          properties:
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
                            expiryTime:
                              description: When the pause runs out.
                              format: date-time
                              type: string
                            endTime:
                              description: When the hold was seen to be over.
                              format: date-time
                              type: string
                          required:
                          - owner
                          - startTime
                          - expiryTime
                          type: object
                        clocks:
                          description: As in a record.
                          properties:
                            pausedSeconds:
                              description: Time spent in earlier pauses, which timeoutSeconds does not count.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                              format: int32
                            pausedTime:
                              description: When this record entered its present pause.
                              format: date-time
                              type: string
                            unobservedTime:
                              description: Since when the controller has not observed the workload's generation.
                              format: date-time
                              type: string
                            unobservedGeneration:
                              description: The workload's generation at that time.
                              type: integer
                              format: int64
                            progress:
                              description: The stall clock and its high-water marks. Unset while it is stopped.
                              properties:
                                time:
                                  description: When a mark last moved, or the stall clock restarted.
                                  format: date-time
                                  type: string
                                grantedTime:
                                  description: Until when a Pod's slow start or stop, which its template allows, keeps the
                                    release from stalling.
                                  format: date-time
                                  type: string
                                updated:
                                  description: The most Pods of this revision that have existed.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                                ready:
                                  description: The most that have been ready.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                                available:
                                  description: The most that have been available.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                                old:
                                  description: The fewest Pods of other revisions that have remained.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                              required:
                              - time
                              type: object
                            settling:
                              description: The clock of settleSeconds or of the automatic proof, while it runs.
                              properties:
                                startTime:
                                  description: Since when completion has held.
                                  format: date-time
                                  type: string
                                restarts:
                                  description: The sum of the containers' restart counts then.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                                endTime:
                                  description: Without settleSeconds, when the Pods will have shown that they stay up.
                                  format: date-time
                                  type: string
                              required:
                              - startTime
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
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                    format: int32
                                required:
                                - podUid
                                - time
                                - upSeconds
                                type: object
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            cohort:
                              description: For a DaemonSet, the nodes that the rollout waits for. Those that join later count
                                only if their Pod fails.
                              properties:
                                time:
                                  description: When every node first had its Pod of this revision.
                                  format: date-time
                                  type: string
                                size:
                                  description: How many nodes that was.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                  format: int32
                                nodes:
                                  description: A Bloom filter of their names.
                                  maxLength: 1024
                                  pattern: ^[0-9a-f]+$
                                  type: string
                              required:
                              - time
                              - size
                              type: object
                          type: object
                      required:
                      - intent
                      type: object
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              objects:
                description: The result of each object that is no workload, and of each deletion that had to be awaited.
                items:
                  properties:
                    apiVersion:
                      description: The object's API group and version.
                      maxLength: 253
                      minLength: 1
                      type: string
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
                    state:
                      description: Working and Unverified pass, Waiting waits, and Failing fails once it has lasted.
                      enum:
                      - Failing
                      - Waiting
                      - Unverified
                      - Working
                      type: string
                    reason:
                      description: Why, in CamelCase.
                      maxLength: 64
                      minLength: 1
                      type: string
                    message:
                      description: Why, in a sentence.
                      maxLength: 320
                      type: string
                    generation:
                      description: 'Set if it has been edited since the release wrote it: the generation that was judged.'
                      minimum: 1
                      type: integer
                      format: int64
                    waitingTime:
                      description: Since when the release has waited for it, with no workload left to wait for.
                      format: date-time
                      type: string
                    failingTime:
                      description: Since when it has been Failing.
                      format: date-time
                      type: string
                    stallTime:
                      description: When it stalls the release, unless it works by then.
                      format: date-time
                      type: string
                    stalled:
                      description: True once that time has come. It can still recover.
                      type: boolean
                    unread:
                      description: True if the operator may not read it, or something that it needs. A waiting command then
                        reports on it.
                      type: boolean
                    reference:
                      description: Set if a selector found it.
                      properties:
                        apiVersion:
                          description: The object's API group and version.
                          maxLength: 253
                          minLength: 1
                          type: string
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
                        clusterScoped:
                          description: True if it is in no namespace.
                          type: boolean
                        uid:
                          description: Its UID, so that another object of that name cannot answer for it.
                          maxLength: 64
                          minLength: 1
                          type: string
                        generation:
                          description: The generation that the release left it at. A later one is judged as it stands.
                          minimum: 1
                          type: integer
                          format: int64
                        unchanged:
                          description: True if the release left it as it was.
                          type: boolean
                        earlierStatus:
                          description: A digest of the status that it had just after the write, which is no evidence about
                            that write.
                          maxLength: 64
                          minLength: 1
                          type: string
                        selectedBefore:
                          description: True for a Service that selected Pods before the release.
                          type: boolean
                        configuration:
                          description: What changed in a ConfigMap or Secret. That is its result, unless spec.reports has
                            a later one.
                          properties:
                            time:
                              description: When the object was written or deleted.
                              format: date-time
                              type: string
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
                            omittedKeys:
                              description: How many more keys changed than are listed.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                              format: int32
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
                            carriedOver:
                              description: True if an earlier release made the change, and this one found that it had still
                                not reached the Pods.
                              type: boolean
                            state:
                              description: The object's result when the command ended.
                              enum:
                              - Working
                              - Unverified
                              - NotLoaded
                              - Failing
                              type: string
                            reason:
                              description: Why, in CamelCase.
                              maxLength: 64
                              minLength: 1
                              type: string
                            message:
                              description: Why, in a sentence.
                              maxLength: 320
                              type: string
                          required:
                          - time
                          - state
                          - reason
                          - message
                          type: object
                        held:
                          description: True for a deleted object that a finalizer still held. The release waits until it is
                            gone.
                          type: boolean
                      required:
                      - apiVersion
                      - kind
                      - name
                      - resource
                      type: object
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
              summary:
                description: Text for the columns of kubectl get. Programs should read the other fields.
                properties:
                  ready:
                    description: Available Pods of this revision, out of those desired.
                    maxLength: 64
                    minLength: 1
                    type: string
                  blocker:
                    description: The foremost active blocker.
                    maxLength: 320
                    type: string
                  image:
                    description: The release's first image.
                    maxLength: 512
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.phase) == has(oldSelf.phase) && (!has(self.phase)
                || self.phase == oldSelf.phase))'
              message: 'the verdict is final: status.phase cannot be changed or removed'
            - rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.reason) == has(oldSelf.reason) && (!has(self.reason)
                || self.reason == oldSelf.reason))'
              message: 'the verdict is final: status.reason cannot be changed or removed'
            - rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.finishTime) == has(oldSelf.finishTime) && (!has(self.finishTime)
                || self.finishTime == oldSelf.finishTime))'
              message: 'the verdict is final: status.finishTime cannot be changed or removed'
        description: One release of an application, and the lasting verdict on all of its workloads and Jobs.
        x-kubernetes-validations:
        - rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.members) == has(oldSelf.spec.members) && (!has(self.spec.members)
            || self.spec.members == oldSelf.spec.members)'
          message: 'spec.members is immutable: a set is one attempt, so create a new set under another name'
          fieldPath: .spec
        - rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.objects) == has(oldSelf.spec.objects) && (!has(self.spec.objects)
            || self.spec.objects == oldSelf.spec.objects)'
          message: 'spec.objects is immutable: a set is one attempt, so create a new set under another name'
          fieldPath: .spec
        - rule: '!(has(self.status.message) == has(oldSelf.status.message) && (!has(self.status.message) || self.status.message
            == oldSelf.status.message)) || !(has(self.status.summary) == has(oldSelf.status.summary) && (!has(self.status.summary)
            || self.status.summary == oldSelf.status.summary)) || has(self.spec.deleted) == has(oldSelf.spec.deleted) && (!has(self.spec.deleted)
            || self.spec.deleted == oldSelf.spec.deleted)'
          message: 'spec.deleted is immutable: a set is one attempt, so create a new set under another name'
          fieldPath: .spec
