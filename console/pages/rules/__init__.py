"""The rule form: a second way to edit the same document as the Editor's."""
