"""Every command: its name, the function that fills its parser, and its line in ``ud --help``.

A command's module is imported only when it runs. The function adds arguments to the parser and
calls ``set_defaults(run=...)`` with a function of ``(Context, Namespace)`` that returns the exit
status, or ``None`` for success.
"""

_HERE = "ud_client.cli.commands"

COMMANDS: dict[str, tuple[str, str]] = {
    "tree": (f"{_HERE}.browse:tree", "show everything under an object"),
    "ls": (f"{_HERE}.browse:ls", "list an object's children"),
    "get": (f"{_HERE}.browse:get", "show an object, or one attribute's values"),
    "search": (f"{_HERE}.search:search", "find objects with an LDAP filter"),
    "create": (f"{_HERE}.edit:create", "create an object"),
    "set": (f"{_HERE}.edit:set_values", "replace an attribute's values"),
    "add": (f"{_HERE}.edit:add_values", "add values to an attribute"),
    "remove": (f"{_HERE}.edit:remove_values", "remove values from an attribute"),
    "move": (f"{_HERE}.edit:move", "move or rename an object"),
    "delete": (f"{_HERE}.deletion:delete", "delete an object and all under it, restorably"),
    "restore": (f"{_HERE}.deletion:restore", "bring a deleted object back"),
    "shred": (f"{_HERE}.deletion:shred", "erase an object and all under it, for good"),
    "morgue": (f"{_HERE}.deletion:morgue", "list deleted objects"),
    "user": (f"{_HERE}.users:user", "list and create users, set passwords, disable accounts"),
    "group": (f"{_HERE}.groups:group", "list and create groups, add and remove members"),
    "grant": (f"{_HERE}.rights:grant", "give a user or a group a right on a container"),
    "grants": (f"{_HERE}.rights:grants", "list the grants on and under an object"),
    "why": (f"{_HERE}.rights:why", "show the grants behind a user's right on an object"),
    "key": (f"{_HERE}.keys:key", "create, list and revoke API keys"),
    "policy": (f"{_HERE}.policy:policy", "set rules for passwords, lockout and second factors"),
    "login": (f"{_HERE}.signing_in:login", "sign in with a password, for 8 hours"),
    "logout": (f"{_HERE}.signing_in:logout", "end the saved login"),
    "whoami": (f"{_HERE}.signing_in:whoami", "show who you are, and your grants"),
    "console": (f"{_HERE}.signing_in:console", "print a link that signs a browser in"),
    "watch": (f"{_HERE}.history:watch", "print changes as they happen"),
    "audit": (f"{_HERE}.history:audit", "show who changed what, and when"),
    "schema": (f"{_HERE}.schema:schema", "show the schema, or define an attribute"),
    "status": (f"{_HERE}.status:status", "show the node's state"),
    "invite": (f"{_HERE}.machines:invite", "issue a ticket for a machine to join as a replica"),
    "retire": (f"{_HERE}.machines:retire", "cut a machine off and delete it"),
    "rotate-key": (f"{_HERE}.machines:rotate_key", "give this machine a new key"),
    "sync": (f"{_HERE}.fabric:sync", "pull from every peer now"),
    "fabric": (f"{_HERE}.fabric:fabric", "show links, channels and recent events"),
    "redial": (f"{_HERE}.fabric:redial", "clear a peer's backoff and dial it"),
    "send": (f"{_HERE}.fabric:send", "send a text to another machine"),
    "msgs": (f"{_HERE}.fabric:msgs", "list the texts sent and received"),
    "journal": (f"{_HERE}.journal:journal", "show conflicts, refusals and repairs"),
    "conflicts": (f"{_HERE}.replication:conflicts", "list name conflicts, orphans and duplicates"),
    "alarms": (f"{_HERE}.replication:alarms", "list or clear what needs a look"),
    "digest": (f"{_HERE}.replication:digest", "print a hash of the live objects"),
    "compare": (f"{_HERE}.replication:compare", "list the objects in which two nodes differ"),
    "release": (f"{_HERE}.replication:release", "end a rollback quarantine without a peer"),
    "import": (f"{_HERE}.importing:import_file", "load an LDIF or CSV file"),
    "export": (f"{_HERE}.exporting:export", "write the directory as LDIF, CSV or JSON Lines"),
    "backup": (f"{_HERE}.backup:backup", "save the running node to one verified file"),
    "records": (
        "ud_client.cli.records.parser:records",
        "push, pull and search collections of records",
    ),
    "conformance": (f"{_HERE}.conformance:conformance", "test any server of the JSON API"),
    "simulate": (f"{_HERE}.simulate:simulate", "run a simulated fleet through random faults"),
    "vectors": (f"{_HERE}.conformance:vectors", "write test vectors for other implementations"),
    "completion": ("ud_client.cli.completion:completion", "print a shell's completion script"),
}
