from jobs.mail.mailboxes import use_for_system_mail


def test_an_invitation_is_mailed_and_a_stop_holds_it(command, post, smtp, admin):
    post.connect(smtp={"host": "127.0.0.1", "port": smtp.ports["none"], "security": "none"})
    use_for_system_mail(admin, "inbox")
    stopped = "Sending is stopped by ada@example.com."
    assert command("sending", "stop").stdout == f"{stopped} Unsent: 0\n"
    added = command("user", "add", "bob@example.com")
    assert "mailed" in added.stderr and added.stdout.count("\n") == 1
    assert command("sending", "status").stdout == f"{stopped} Unsent: 1\n"
    assert command("sending", "resume", "--as", "bob@example.com").exit_code == 1
    assert command("sending", "resume").stdout == "Sending is on. Unsent: 1\n"
    assert "mailbox inbox\tok" in command("health").stdout
