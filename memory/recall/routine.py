"""The words of every working day. A prompt made of these is not about any one thing."""

from killick_core.language.words import terms

ROUTINE = frozenset(
    terms(
        """add ago agree ahead back branch build change check code comment commit continue create
        decide discuss done earlier error explain fail figure file find fix give go good great
        happen help implement issue keep last lint look main make merge need new next one open plan
        pr previous problem pull push read recall remember remind remove request review right run
        say see session show start status still suite take test time today try update use way week
        work write yesterday git line"""
    )
)
