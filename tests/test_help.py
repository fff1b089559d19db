import pytest


@pytest.mark.parametrize("group", [(), ("tasks",)])
def test_the_list_of_commands_cuts_no_description(cli, group):
    listing = cli(*group, "--help").out.partition("Commands:")[2]
    assert "show" in listing and "..." not in listing
