"""Changes to the classes that an entry shows."""

from ldap3 import MODIFY_ADD, MODIFY_DELETE

from tests.ldap.company import KIT, read


def test_deleting_a_class_leaves_its_superior_even_if_it_is_named_twice(serve):
    with serve() as faces:
        faces.file.write_text(
            "objectclass ( 1.2.3 NAME 'upper' AUXILIARY )\n"
            "objectclass ( 1.2.4 NAME 'lower' SUP upper AUXILIARY )\n"
        )
        faces.ud("schema", "import", faces.file)
        for change in (MODIFY_ADD, ["lower"]), (MODIFY_DELETE, ["lower", "LOWER"]):
            assert faces.admin.modify(KIT, {"objectClass": [change]}), faces.admin.result
        shown = read(faces.admin, KIT, "objectClass")["objectClass"]
        assert "upper" in shown and "lower" not in shown
