from searchwell.settings.fields import Group


class Cascade(Group):
    """Sources of pages"""
