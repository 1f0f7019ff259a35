from tests.ldap.company import PEOPLE, served_company


def test_each_write_over_ldap_says_so():
    with served_company() as company:
        dn = f"uid=jo,{PEOPLE}"
        company.tool("ldapadd", input=f"dn: {dn}\nobjectClass: inetOrgPerson\ncn: Jo\nsn: Smith\n")
        company.tool("ldapmodify", input=f"dn: {dn}\nchangetype: modify\nadd: mail\nmail: j@x\n")
        company.tool("ldappasswd", dn)
        entries = list(company.client.audit(object="/People/jo"))
    assert [entry.action for entry in entries] == ["password", "edit", "create"]
    assert {(entry.interface, entry.via) for entry in entries} == {("ldap", "password")}
