from ud_client.cli import main

raise SystemExit(main())
