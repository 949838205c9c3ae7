"""`python -m farhand_client` is the `farhand` command."""

from farhand_client.cli.main import main

main()
