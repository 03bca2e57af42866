"""The fields of each kind that backscan runs. Any other is refused, since it would go unread."""

from difflib import get_close_matches
from typing import TypeAlias

from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.roles import CEL_GROUP, CLASSIC_GROUP, NATIVE_GROUP, key_of

# The fields of a mapping, or of each mapping in a list. None is a value with no fixed fields.
Shape: TypeAlias = dict[str, "Shape | None"]


class _OpenShape(Shape):
    """Kyverno admits any field here, and real policies have strays: only a near miss is refused."""


def _shape(plain: str = "", /, **nested: Shape) -> Shape:
    return {**dict.fromkeys(plain.split()), **nested}


_METADATA = _shape(
    "name generateName namespace labels annotations uid resourceVersion generation selfLink "
    "creationTimestamp deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers "
    "managedFields"
)
_SELECTOR = _shape("matchLabels", matchExpressions=_shape("key operator values"))
_NAMED = _shape("name expression")
_VALIDATION = _shape("expression message messageExpression reason")
_AUDIT = _shape("key valueExpression")
_PARAM_KIND = _shape("apiVersion kind")
_PARAM_REF = _shape("name namespace parameterNotFoundAction", selector=_SELECTOR)

_RESOURCE_RULE = _shape("apiGroups apiVersions operations resourceNames resources scope")
_CONSTRAINTS = _shape(
    "matchPolicy",
    resourceRules=_RESOURCE_RULE,
    excludeResourceRules=_RESOURCE_RULE,
    namespaceSelector=_SELECTOR,
    objectSelector=_SELECTOR,
)
_IN_CEL = _shape(
    "failurePolicy", matchConstraints=_CONSTRAINTS, matchConditions=_NAMED, variables=_NAMED
)
_VALIDATING = _IN_CEL | _shape(validations=_VALIDATION, auditAnnotations=_AUDIT)
_EXPRESSION = _shape("expression")
_MUTATING = _IN_CEL | _shape(
    "reinvocationPolicy",
    mutations=_shape("patchType", applyConfiguration=_EXPRESSION, jsonPatch=_EXPRESSION),
)
_BINDING = _shape("policyName validationActions", paramRef=_PARAM_REF, matchResources=_CONSTRAINTS)

_SWITCH = _shape("enabled")
_EVALUATION = _shape("mode", admission=_SWITCH, background=_SWITCH)
_AUTOGEN = _shape(podControllers=_shape("controllers"))
_WEBHOOK = _shape("timeoutSeconds")
_VALIDATING_POLICY = _VALIDATING | _shape(
    "validationActions",
    autogen=_AUTOGEN | _shape(validatingAdmissionPolicy=_SWITCH),
    evaluation=_EVALUATION,
    webhookConfiguration=_WEBHOOK,
)
_MUTATING_POLICY = _MUTATING | _shape(
    auditAnnotations=_AUDIT,
    autogen=_AUTOGEN | _shape(mutatingAdmissionPolicy=_SWITCH),
    evaluation=_EVALUATION
    | _shape("skipBackgroundRequests useServerSideApply", mutateExisting=_SWITCH),
    targetMatchConditions=_NAMED,
    targetMatchConstraints=_CONSTRAINTS | _EXPRESSION,
    webhookConfiguration=_WEBHOOK,
)
_GENERATING_POLICY = _shape(
    "useServerSideApply",
    auditAnnotations=_AUDIT,
    evaluation=_shape(
        "skipBackgroundRequests",
        admission=_SWITCH,
        generateExisting=_SWITCH,
        orphanDownstreamOnPolicyDelete=_SWITCH,
        synchronize=_SWITCH,
    ),
    generate=_shape("expression", template=_shape("interpolate value")),
    matchConditions=_NAMED,
    matchConstraints=_CONSTRAINTS,
    variables=_NAMED,
    webhookConfiguration=_WEBHOOK,
)
_DELETING = _shape("deletionPropagationPolicy schedule")
_DELETING_POLICY = _DELETING | _shape(
    conditions=_NAMED, matchConstraints=_CONSTRAINTS, variables=_NAMED
)
_CREDENTIALS = _shape("allowInsecureRegistry providers secrets")
_GIVEN = _shape("expression value")
_SIGNER = "issuer issuerRegExp subject subjectRegExp"
_COSIGN = _shape(
    "annotations",
    certificate=_shape(cert=_GIVEN, certChain=_GIVEN),
    ctlog=_shape("ctLogPubKey insecureIgnoreSCT insecureIgnoreTlog rekorPubKey tsaCertChain url"),
    key=_shape("data expression hashAlgorithm kms"),
    keyless=_shape("additionalExtensions roots", identities=_shape(f"{_SIGNER} subjectExpression")),
    source=_shape("repository tagPrefix", PullSecrets=_shape("name")),
    trustedRoot=_GIVEN,
    tuf=_shape("mirror", root=_shape("data path")),
)
_IMAGE_VALIDATING_POLICY = _VALIDATING_POLICY | _shape(
    attestations=_shape("name", intoto=_shape("type"), referrer=_shape("type")),
    attestors=_shape("name", cosign=_COSIGN, notary=_shape(certs=_GIVEN, tsaCerts=_GIVEN)),
    autogen=_AUTOGEN,
    credentials=_CREDENTIALS,
    images=_NAMED,
    matchImageReferences=_shape("expression glob"),
    validationConfigurations=_shape("mutateDigest required verifyDigest"),
)
_CEL_EXCEPTION = _shape(
    "allowedValues background evaluationMode expiresAt images properties reportResult",
    matchConditions=_NAMED,
    policyRefs=_shape("kind name"),
)

# The classic engine reads each condition, in any case of letters.
_CONDITIONS = _OpenShape(_shape("any all"))
_BLOCK = _shape(
    "roles clusterRoles",
    subjects=_shape("apiGroup kind name namespace"),
    resources=_shape(
        "annotations kinds name names namespaces operations",
        namespaceSelector=_SELECTOR,
        selector=_SELECTOR,
    ),
)
_MATCH = _BLOCK | _shape(any=_BLOCK, all=_BLOCK)
_PAIR = _shape("key value")
_CONTEXT = _shape(
    "name",
    apiCall=_shape(
        "default jmesPath method urlPath", data=_PAIR, service=_shape("caBundle url", headers=_PAIR)
    ),
    configMap=_shape("name namespace"),
    globalReference=_shape("jmesPath name"),
    imageRegistry=_shape("jmesPath reference", imageRegistryCredentials=_CREDENTIALS),
    variable=_shape("default jmesPath value"),
)
_GUARDED = _shape(context=_CONTEXT, preconditions=_CONDITIONS)
_CHECK = _shape("pattern anyPattern", deny=_shape(conditions=_CONDITIONS))
_CHECK_LOOP = _CHECK | _GUARDED | _shape("list elementScope")
_CHECK_LOOP["foreach"] = _NESTED_CHECK_LOOP = _OpenShape(_CHECK_LOOP)
_NESTED_CHECK_LOOP["foreach"] = _NESTED_CHECK_LOOP
_PATCH = _shape("patchStrategicMerge patchesJson6902 overlay patches")
_PATCH_LOOP = _PATCH | _GUARDED | _shape("list order")
_PATCH_LOOP["foreach"] = _PATCH_LOOP
_IDENTITY = _shape("apiVersion kind name namespace uid")
_GENERATED = _IDENTITY | _shape(
    "data", clone=_shape("name namespace"), cloneList=_shape("kinds namespace", selector=_SELECTOR)
)
_CONTROL = _shape("controlName images restrictedField values")
_OVERRIDE = _shape("action namespaces", namespaceSelector=_SELECTOR)
_LOGS = _shape(ctlog=_shape("ignoreSCT pubkey tsaCertChain"), rekor=_shape("ignoreTlog pubkey url"))
_ATTESTOR = _shape(
    "annotations repository signatureAlgorithm",
    certificates=_LOGS | _shape("cert certChain"),
    keyless=_LOGS | _shape(f"{_SIGNER} additionalExtensions roots"),
    keys=_LOGS | _shape("kms publicKeys signatureAlgorithm", secret=_shape("name namespace")),
)
_ATTESTOR["attestor"] = _ATTESTORS = _shape("count", entries=_ATTESTOR)
_VERIFY_IMAGES = _shape(
    "additionalExtensions annotations cosignOCI11 failureAction image imageReferences issuer key "
    "mutateDigest repository required roots skipImageReferences subject type useCache verifyDigest",
    attestations=_shape(
        "name predicateType type", attestors=_ATTESTORS, conditions=_shape("any all")
    ),
    attestors=_ATTESTORS,
    imageRegistryCredentials=_CREDENTIALS,
    validate=_shape("message", deny=_shape(conditions=_CONDITIONS)),
)
_RULE = _GUARDED | _shape(
    "name imageExtractors reportProperties skipBackgroundRequests",
    verifyImages=_VERIFY_IMAGES,
    match=_MATCH,
    exclude=_MATCH,
    celPreconditions=_NAMED,
    validate=_CHECK
    | _shape(
        "message failureAction allowExistingViolations assert manifests",
        failureActionOverrides=_OVERRIDE,
        foreach=_CHECK_LOOP,
        podSecurity=_shape("level version", exclude=_CONTROL),
        cel=_shape(
            "generate",
            expressions=_VALIDATION,
            variables=_NAMED,
            auditAnnotations=_AUDIT,
            paramKind=_PARAM_KIND,
            paramRef=_PARAM_REF,
        ),
    ),
    mutate=_PATCH
    | _shape(
        "mutateExistingOnPolicyUpdate",
        foreach=_PATCH_LOOP,
        targets=_IDENTITY | _GUARDED | _shape(selector=_SELECTOR),
    ),
    generate=_GENERATED
    | _shape(
        "generateExisting orphanDownstreamOnPolicyDelete synchronize",
        foreach=_GENERATED | _GUARDED | _shape("list"),
    ),
)
_CLASSIC_POLICY = _shape(
    "admission applyRules background emitWarning failurePolicy generateExisting "
    "generateExistingOnPolicyUpdate mutateExistingOnPolicyUpdate schemaValidation "
    "useServerSideApply validationFailureAction webhookTimeoutSeconds",
    rules=_RULE,
    validationFailureActionOverrides=_OVERRIDE,
    webhookConfiguration=_WEBHOOK | _shape("failurePolicy", matchConditions=_NAMED),
)
_CLEANUP_POLICY = _DELETING | _shape(
    match=_MATCH, exclude=_MATCH, context=_CONTEXT, conditions=_CONDITIONS
)
_CLASSIC_EXCEPTION = _shape(
    "background expiresAt",
    exceptions=_shape("policyName ruleNames"),
    match=_MATCH,
    exclude=_MATCH,
    conditions=_CONDITIONS,
    podSecurity=_CONTROL,
)

# A namespaced kind has the fields of its cluster-wide form.
_SPECS = {
    (CLASSIC_GROUP, "ClusterPolicy"): _CLASSIC_POLICY,
    (CLASSIC_GROUP, "Policy"): _CLASSIC_POLICY,
    (CLASSIC_GROUP, "ClusterCleanupPolicy"): _CLEANUP_POLICY,
    (CLASSIC_GROUP, "CleanupPolicy"): _CLEANUP_POLICY,
    (CLASSIC_GROUP, "PolicyException"): _CLASSIC_EXCEPTION,
    (CEL_GROUP, "ValidatingPolicy"): _VALIDATING_POLICY,
    (CEL_GROUP, "ImageValidatingPolicy"): _IMAGE_VALIDATING_POLICY,
    (CEL_GROUP, "MutatingPolicy"): _MUTATING_POLICY,
    (CEL_GROUP, "GeneratingPolicy"): _GENERATING_POLICY,
    (CEL_GROUP, "DeletingPolicy"): _DELETING_POLICY,
    (CEL_GROUP, "PolicyException"): _CEL_EXCEPTION,
    (NATIVE_GROUP, "ValidatingAdmissionPolicy"): _VALIDATING | _shape(paramKind=_PARAM_KIND),
    (NATIVE_GROUP, "MutatingAdmissionPolicy"): _MUTATING | _shape(paramKind=_PARAM_KIND),
    (NATIVE_GROUP, "ValidatingAdmissionPolicyBinding"): _BINDING,
    (NATIVE_GROUP, "MutatingAdmissionPolicyBinding"): _BINDING,
}


def check_fields(document: Json) -> None:
    """Raises PolicyError. Types and values are for the family that reads them."""
    key = key_of(document)
    if spec := _SPECS.get((key.group, key.kind.removeprefix("Namespaced"))):
        _check(Field(document), _shape("apiVersion kind status", metadata=_METADATA, spec=spec))
    if spec is _CLASSIC_POLICY:
        for rule in Field(document)["spec"]["rules"].elements():
            _check_combinations(rule)
    elif spec is _CLEANUP_POLICY:
        _check_combinations(Field(document)["spec"])


def _check(field: Field, shape: Shape) -> None:
    for each in field.elements() if isinstance(field.value, list) else (field,):
        for name in each.value if isinstance(each.value, dict) else ():
            if inner := shape.get(name):
                _check(each[name], inner)
            elif name not in shape and (
                not isinstance(shape, _OpenShape) or _is_near_miss(name, shape)
            ):
                raise each.unknown(name, *shape)


def _is_near_miss(name: str, shape: Shape) -> bool:
    known = [each.lower() for each in shape]
    return name.lower() not in known and bool(get_close_matches(name.lower(), known, cutoff=0.8))


def _check_combinations(rule: Field) -> None:
    """Fields that are known, but would go unread beside another. Kyverno refuses these too."""
    validate = rule["validate"]
    for check in (validate, *validate["foreach"].elements()):
        forms = ("pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel")
        _at_most_one(check, forms, "give each a rule of its own")
    for side in (rule["match"], rule["exclude"]):
        _at_most_one(side, ("any", "all", "resources"), "list every block under any, or under all")
    if rule["celPreconditions"].value and not (validate["cel"].present or rule["mutate"].value):
        raise rule["celPreconditions"].error(
            "goes only with validate.cel or mutate", "use preconditions"
        )


def _at_most_one(field: Field, names: tuple[str, ...], remedy: str) -> None:
    given = [name for name in names if field[name].value]
    if given[1:]:
        raise field[given[1]].error(f"cannot go with {given[0]}", remedy)
