"""What the analysis of waits must find in any real job."""


def assert_all_matched(recording, least):
    waits = recording.json("waits")
    analysis = waits["analysis"]
    sent = sum(row["messages"] for row in recording.rows("messages"))
    assert analysis["matched_messages"] == analysis["messages"] == sent >= least
    assert analysis["matched_collectives"] == analysis["collectives"] > 0
    in_mpi_s = sum(row["total_s"] for row in recording.rows("mpi"))
    assert 0 < sum(row["wait_s"] for row in waits["rows"]) < in_mpi_s
