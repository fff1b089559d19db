def test_a_run_in_a_bucket_resumes_and_is_summarised(cli, bucket):
    command = ["run", "--name", "r", "--agent", "scripted:reference", "--simulator", "scripted", "--runs", bucket]
    command += ["--domains", "retail", "--limit", "3", "--emotions", "neutral"]
    assert [cli(*command, "--trials", trials).code for trials in (1, 2)] == [0, 0]
    first = cli("summary", "--runs", bucket, "--format", "json").rows[0]
    assert (first["episodes"], first["estimate"]) == (6, 1)
