from searchwell.settings.fields import Group


class Ranking(Group):
    """Ranking"""
