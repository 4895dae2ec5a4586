"""Each receive is paired with the send whose message it got."""
import pytest

from harness import each_mpi
from harness.timeline import message_sizes

pytestmark = each_mpi


@pytest.mark.parametrize("scenario, count", [("exact", 360), ("wildcards", 360), ("matched", 360),
                                             ("threads", 1200)])
def test_receives_ended_in_any_order_get_their_own_messages(space, program, mpi, scenario, count):
    recording = space.record(*mpi.run(2), program("mpi_order.c", compiler=mpi.compiler), scenario)
    sent, received = message_sizes(recording)
    assert len(sent) == count and received == sent
    analysis = recording.json("waits")["analysis"]
    assert analysis["messages"] == analysis["matched_messages"] == count


@pytest.mark.parametrize("source, scenario, ranks", [
    *(("mpi_messages.c", scenario, 2) for scenario in
      ["send_modes", "exchanges", "probes", "completions", "many_requests", "persistent",
       "cancelled"]),
    *(("mpi_collectives.c", scenario, 3) for scenario in ["separate", "between_groups", "graph"]),
    ("mpi_communicators.c", "constructors", 3)])
def test_every_kind_of_call_is_matched(space, program, mpi, source, scenario, ranks):
    recording = space.record(*mpi.run(ranks), program(source, compiler=mpi.compiler), scenario)
    sent, received = message_sizes(recording)
    assert received == sent
    analysis = recording.json("waits")["analysis"]
    assert analysis["messages"] == analysis["matched_messages"] == len(sent)
    assert analysis["collectives"] == analysis["matched_collectives"]
    assert analysis["messages"] + analysis["collectives"] > 0
