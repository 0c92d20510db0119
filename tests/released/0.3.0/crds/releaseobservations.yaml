# Generated from operator/release_observer/api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releaseobservations.relobs.dev
spec:
  group: relobs.dev
  scope: Namespaced
  names:
    kind: ReleaseObservation
    listKind: ReleaseObservationList
    plural: releaseobservations
    singular: releaseobservation
    shortNames:
    - relobs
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
    - jsonPath: .spec.target.name
    - jsonPath: .spec.owner
    - jsonPath: .spec.decision.action
    - jsonPath: .status.summary.blocker
    - jsonPath: .status.stability.regressed
    additionalPrinterColumns:
    - name: Target
      jsonPath: .spec.target.name
      type: string
    - name: Revision
      jsonPath: .status.binding.revision
      type: integer
    - name: Phase
      jsonPath: .status.phase
      type: string
    - name: Reason
      jsonPath: .status.reason
      type: string
    - name: Ready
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
    - name: Image
      jsonPath: .status.summary.image
      type: string
      priority: 1
    - name: Pause-Expiry
      jsonPath: .status.pause.expiryTime
      type: string
      priority: 1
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
            description: Always ReleaseObservation.
          metadata:
            type: object
          spec:
            description: The release to observe.
            properties:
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
              intent:
                description: The release that is meant. All that is given must hold. Immutable.
                properties:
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
              owner:
                description: Who chooses repair, hold or rollback. Alerts carry it as a label.
                maxLength: 253
                pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                type: string
              origin:
                default: Declared
                description: Automatic records are made by the operator, and are subject to retention. Immutable.
                enum:
                - Declared
                - Automatic
                type: string
              blocking:
                default: true
                description: If false, the record never holds up or fails Helm, Flux or Argo CD.
                type: boolean
              acceptExisting:
                default: false
                description: Let an intent of images alone bind to a rollout that finished before the record was created.
                type: boolean
              timeoutSeconds:
                default: 1800
                description: The observer's budget from the record's creation, not counting time in Paused or PauseExpired.
                maximum: 2147483647
                minimum: 1
                type: integer
                format: int32
              stallSeconds:
                description: How long the rollout may make no progress. Unset, it is the Deployment's progress deadline, or
                  else 600 plus the workload's minReadySeconds, and at least as long as a starting Pod's probes allow.
                maximum: 2147483647
                minimum: 1
                type: integer
                format: int32
              settleSeconds:
                description: How long completion must hold without a container restart; 0 succeeds at completion. Unset, one
                  Pod must have been ready for 10 seconds and passed its liveness probes, and each Pod that has failed must
                  have stayed up since.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
              minAvailableReplicas:
                default: 1
                description: The fewest available Pods that prove the release. 0 accepts a workload that is scaled to zero.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
              acceptScaledToZero:
                description: 'If true, a workload succeeds with no Pod if the tool that wrote its template also wrote replicas:
                  0, or if an autoscaler can wake it. Unset means false.'
                type: boolean
              maxUnreachable:
                description: 'How many Pods on nodes that are not ready success may leave out: a number, or a percentage of
                  the desired Pods, rounded down. Unset means 0.'
                maximum: 2147483647
                minimum: 0
                pattern: ^(100|[1-9]?[0-9])%$
                x-kubernetes-int-or-string: true
              followRestarts:
                description: If true, an edit that changes only a known restart stamp, as kubectl rollout restart does, continues
                  this attempt. Unset means false.
                type: boolean
              watchSeconds:
                description: How long after success the release's Pods are watched, for the condition Stable. Unset means
                  1800, and 0 turns it off.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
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
              pause:
                description: Who answers for a pause of this release, and how long it may last.
                properties:
                  owner:
                    description: Who answers for a pause. Else the workload's relobs.dev/pause-owner annotation, else spec.owner.
                    maxLength: 253
                    pattern: ^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
                    type: string
                  reason:
                    description: Why the release is paused. Else the workload's relobs.dev/pause-reason annotation.
                    maxLength: 1024
                    type: string
                  maxSeconds:
                    description: How long a pause may last from its start. Else the workload's relobs.dev/pause-expiry annotation,
                      else 3600.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    format: int32
                  expiryTime:
                    description: When a pause runs out. It outranks maxSeconds, unless it is before the pause's start.
                    format: date-time
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time between the years 2000 and 2999
                      rule: self >= timestamp('2000-01-01T00:00:00Z') && self < timestamp('3000-01-01T00:00:00Z')
                type: object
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
                    check:
                      description: The acceptance check that was run.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    result:
                      description: Its result.
                      enum:
                      - Passed
                      - Failed
                      type: string
                    by:
                      description: Who ran it. This is a claim, not an authenticated identity.
                      maxLength: 253
                      minLength: 1
                      type: string
                    message:
                      description: What the check found.
                      maxLength: 1024
                      type: string
                    revision:
                      description: 'The revision that was checked: status.binding.revision.'
                      minimum: 1
                      type: integer
                      format: int64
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
                  reason:
                    description: Why.
                    maxLength: 1024
                    type: string
                  expiryTime:
                    description: When a Hold ends.
                    format: date-time
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time between the years 2000 and 2999
                      rule: self >= timestamp('2000-01-01T00:00:00Z') && self < timestamp('3000-01-01T00:00:00Z')
                required:
                - action
                type: object
                x-kubernetes-validations:
                - message: the decision Hold needs an expiryTime
                  rule: self.action != 'Hold' || has(self.expiryTime)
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
              ttlSecondsAfterFinished:
                description: Delete the record this long after its final verdict. Unset keeps it.
                maximum: 2147483647
                minimum: 0
                type: integer
                format: int32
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
              binding:
                description: The workload and revision that the record is about.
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
                    description: How often spec.followRestarts has moved the binding to a template with another restart stamp.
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
              change:
                description: What the release changed and who made the edit, as found at binding. Names and commits are claims.
                properties:
                  previousRevision:
                    description: The revision that this release replaced.
                    type: integer
                    format: int64
                  fields:
                    description: How the Pod template differs from that revision's.
                    items:
                      properties:
                        path:
                          description: The field, within the Pod template.
                          maxLength: 200
                          type: string
                        from:
                          description: Its earlier value. Unset if it had none. Values of env, args, command and annotations
                            are never kept.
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
                  omittedFields:
                    description: How many more fields differ than are listed.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                  manager:
                    description: The field manager that made the edit.
                    maxLength: 253
                    minLength: 1
                    type: string
                  cause:
                    description: The annotation kubernetes.io/change-cause, unless it was left from an earlier release.
                    maxLength: 512
                    type: string
                  application:
                    description: The Helm release, Argo CD Application or Flux object that the workload says it belongs to.
                    maxLength: 253
                    minLength: 1
                    type: string
                  commit:
                    description: The commit that an annotation names, unless it was left from an earlier release.
                    maxLength: 253
                    minLength: 1
                    type: string
                  rollbackTo:
                    description: The earlier revision whose template this release puts back.
                    type: integer
                    format: int64
                type: object
              baseline:
                description: The workload before this release had a revision. It tells revisions that came later from those
                  already there.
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
              replicas:
                description: Pod counts, as last seen while the record was open.
                properties:
                  desired:
                    description: Pods that the workload asks for.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                  updated:
                    description: Pods of this revision.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                  available:
                    description: Available Pods of this revision.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                  oldAvailable:
                    description: Available Pods of other revisions.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                  oldTerminating:
                    description: Pods of other revisions that are still shutting down.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
                type: object
              blockers:
                description: What holds the release up, or once did. Active ones come first.
                items:
                  properties:
                    kind:
                      description: The kind of gate, such as ResourceQuota or ImagePull. More kinds may be added.
                      maxLength: 64
                      minLength: 1
                      type: string
                    name:
                      description: The quota, webhook, policy, missing object or container.
                      maxLength: 253
                      minLength: 1
                      type: string
                    message:
                      description: What the cluster reported, redacted and capped.
                      maxLength: 512
                      type: string
                    object:
                      description: Where it was reported, as Kind/name.
                      maxLength: 320
                      type: string
                    hint:
                      description: What to do about it.
                      maxLength: 512
                      type: string
                    active:
                      description: False once it has cleared, or the record is final.
                      type: boolean
                    firstSeenTime:
                      description: When it was first seen.
                      format: date-time
                      type: string
                    lastSeenTime:
                      description: When it last changed or, if it is not active, when it ended.
                      format: date-time
                      type: string
                    firstFailure:
                      description: For a crash, the first exit that was seen. Later ones are often only its consequence.
                      properties:
                        exitCode:
                          description: The container's exit code.
                          type: integer
                          format: int64
                        reason:
                          description: The kubelet's reason, such as Error or OOMKilled.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why the runtime could not start the container. What a container wrote itself is not
                            stored.
                          maxLength: 256
                          type: string
                      required:
                      - exitCode
                      type: object
                    lastFailure:
                      description: For a crash, the latest exit.
                      properties:
                        exitCode:
                          description: The container's exit code.
                          type: integer
                          format: int64
                        reason:
                          description: The kubelet's reason, such as Error or OOMKilled.
                          maxLength: 64
                          minLength: 1
                          type: string
                        message:
                          description: Why the runtime could not start the container. What a container wrote itself is not
                            stored.
                          maxLength: 256
                          type: string
                      required:
                      - exitCode
                      type: object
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
              pause:
                description: The latest pause.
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
                    description: When the workload's unbroken hold was first seen, by this record or an earlier one.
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
              supersededBy:
                description: What replaced the release.
                properties:
                  revision:
                    description: The workload's revision when the replacement was seen. Unset until the controller has numbered
                      it.
                    type: integer
                    format: int64
                  generation:
                    description: The workload's generation then.
                    type: integer
                    format: int64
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
                  fields:
                    description: The first few ways in which that template differs from this release's.
                    items:
                      properties:
                        path:
                          description: The field, within the Pod template.
                          maxLength: 200
                          type: string
                        from:
                          description: Its earlier value. Unset if it had none. Values of env, args, command and annotations
                            are never kept.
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
                required:
                - generation
                type: object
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
              verification:
                description: The acceptance checks, from the moment they may be attested.
                properties:
                  startTime:
                    description: When Verifying began.
                    format: date-time
                    type: string
                  earlyAttestations:
                    description: How many attestations existed by then. They do not count.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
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
                required:
                - startTime
                type: object
              stability:
                description: The watch after success. The condition Stable has its result.
                properties:
                  startTime:
                    description: When the window began. Unset until the release has a Pod.
                    format: date-time
                    type: string
                  endTime:
                    description: When the window ends, or ended.
                    format: date-time
                    type: string
                  restarts:
                    description: The sum of the containers' restart counts when it began.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    format: int32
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
                  downWhenReplaced:
                    description: Whether the release was down when the next one replaced it.
                    type: boolean
                type: object
              deadlineTime:
                description: When the operator will next change the phase unless something happens. Unset if time alone changes
                  nothing.
                format: date-time
                type: string
              clocks:
                description: The operator's running clocks.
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
                        description: Until when a Pod's slow start or stop, which its template allows, keeps the release from
                          stalling.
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
                    description: For a DaemonSet, the nodes that the rollout waits for. Those that join later count only if
                      their Pod fails.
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
              timeline:
                description: Changes of phase and reason. When full, it keeps the first entries and the latest.
                items:
                  properties:
                    time:
                      description: When the phase or reason changed.
                      format: date-time
                      type: string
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
                  required:
                  - time
                  - phase
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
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
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.binding) == has(oldSelf.binding) && (!has(self.binding)
                || self.binding == oldSelf.binding))'
              message: 'the verdict is final: status.binding cannot be changed or removed'
            - rule: '!has(oldSelf.phase) || !(oldSelf.phase in [''Abandoned'', ''Failed'', ''NotObserved'', ''Refused'', ''Rejected'',
                ''Succeeded'', ''Superseded'', ''TargetLost'']) || (has(self.finishTime) == has(oldSelf.finishTime) && (!has(self.finishTime)
                || self.finishTime == oldSelf.finishTime))'
              message: 'the verdict is final: status.finishTime cannot be changed or removed'
        description: One attempt to release one workload, and the lasting verdict on it.
