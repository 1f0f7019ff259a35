"""A black-box test of any server of the JSON API. See docs/conformance.md."""

from ud_client.conformance.report import Failure, Report
from ud_client.conformance.rules import RULES, Profile, Rule
from ud_client.conformance.runner import check

__all__ = ["RULES", "Failure", "Profile", "Report", "Rule", "check"]
