"""Steps that fail."""

import pytest

from envgen import explain_text
from envgen.engine.steps import StepError


@pytest.mark.parametrize(("code", "kind"), [(132, "illegal-instruction"), (137, "killed")])
def test_the_exit_code_of_a_silent_step_is_explained(code, kind):
    assert explain_text(StepError("RUN ./tool", code, []).output)[0].kind == kind
