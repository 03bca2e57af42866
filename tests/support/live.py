"""What the tests of the live cluster client share."""

from backscan.cluster.live.calls import TimeLimits

BRISK = TimeLimits(first_pause=0.001, unreachable=0.5)
CANARY = "canary-7f3a"


def user_of(cluster):
    """Who the server takes the client for."""
    review = cluster.review("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]["username"]
