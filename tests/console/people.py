"""A delegate and an employee, each in a tab of their own."""

from tests.console.browser import origin_of

PASSWORD = "secret heron quilt"


def add_person(client, parent, name, **attributes):
    person = client.create(parent, name, "user", {"Std-uid": name.lower(), **attributes})
    client.set_password(person, PASSWORD)
    return person


def signed_in(open_tab, client, login):
    ui = open_tab()
    ui.page.goto(origin_of(client))
    ui.sign_in(login, PASSWORD)
    ui.settle()
    return ui
