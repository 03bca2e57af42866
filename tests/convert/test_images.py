from tests.support.converting import classic, converted

RULE = """
verifyImages:
- imageReferences: [registry.example/*]
  skipImageReferences: [registry.example/tools/*]
  attestors:
  - count: 1
    entries:
    - keyless: {subject: 'https://ci.example/*', issuer: 'https://id.example'}
    - keyless: {subject: release@shop.example, issuer: 'https://id.example'}
"""


def test_skipped_images_are_not_selected_and_a_count_is_kept():
    (policy,) = converted(classic(RULE))
    spec = policy["spec"]

    assert spec["matchImageReferences"] == [
        {
            "expression": "ref.startsWith('registry.example/')"
            " && !ref.startsWith('registry.example/tools/')"
        }
    ]
    assert spec["attestors"][0]["cosign"]["keyless"]["identities"] == [
        {"subjectRegExp": r"^https://ci\.example/.*$", "issuer": "https://id.example"}
    ]
    assert "[attestors.signer1, attestors.signer2]) >= 1" in spec["validations"][0]["expression"]
