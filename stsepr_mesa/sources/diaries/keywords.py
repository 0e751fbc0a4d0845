"""The words by which a survey's labels are understood. The first rule that fits a label wins.

A word matches at the start of a label's word, or, with `$` after it, a whole one.
The rules are model-labelled.
"""

from stsepr_mesa.sources.settings import UNKNOWN

_NO_ANSWER = (
    "unknown|missing|refus|don t know|dont know|not (known|stated|ascertained|applicable|reported)|no answer|"
    "prefer not|sin (dato|informacion|respuesta)|no (sabe|responde|contesta)|ns n[cr]$|keine angabe"
)
_HOME = (
    "home$|hogar$|casa$|domicil|residen[ct]|vivienda|maison$|hause?$|zuhause|heim|wohnung|huis$|thuis|moradia"
)
_OTHER = "other|oth$|otr[oa]|outr[oa]|autre|sonstig|ander|altr[oa]|overig|something else|misc"

PURPOSE_RULES = [
    (UNKNOWN, _NO_ANSWER),
    # Such a label names both ends of a trip, and not which of them it reached.
    (None, "home ?based|hb[a-z]{1,4}$|nhb|basado en"),
    ("home", f"(return|back|regres|volver|vuelta|retorn|retour|volta|ritorno).* ({_HOME})|(from|at) home$"),
    (
        "other",
        "escort|drop|pick|accompan|accompagn|serve pass|chauffeur|dejar|recoger|buscar|llevar|acompan|levar|"
        "bringen|holen|begleit|personal|errand|chang.* (mode|transp)|transfer|transbordo|"
        "(second|other|another|holiday|nursing|else s) (home|residence)",
    ),
    (
        "shop",
        "shop|grocer|buy (?!meal|service)|purchas|retail|store|market|supermar|compra|mercado|achat|einkauf|"
        "acquist|spesa|winkel|boodschap",
    ),
    (
        "leisure",
        "leisure|recrea|social|visit(?!.* (doctor|medic|health|client))|friend|relative|entertain|sport|"
        "exercis|work ?out|gym|eat|meal|buy meal|restaura|dining|lunch|dinner|cinema|cultur|holiday|vacation|hobby|"
        "othdiscr|discretion|stroll|just walk|ocio|entreten|comer$|comida|deport|pase[oa]|ver a alguien|"
        "lazer|loisir|freizeit|besuch|svago|tempo libero|vrije tijd",
    ),
    (
        "education",
        "educa|school|stud(y|ies|ent|io)|univ|college|class|kindergar|preschool|day ?care|child ?care|estud|"
        "escuela|escol|colegio|ecole|etude|schule|ausbildung|scuola|onderwijs",
    ),
    (
        "work",
        "work|job|commut|business|employ|office$|trabaj|laboral|trabalh|travail|arbeit|dienstl|lavor|werk",
    ),
    (
        "other",
        "medic|health|doctor|dentist|hospital|bank|service|buy service|maint|othmaint|religio|worship|church|"
        "volunt|tramit|salud|saude|sante|culto|gestion|diligencia|erledigung|demarche",
    ),
    ("home", _HOME),
    ("other", _OTHER),
]

MODE_RULES = [
    (UNKNOWN, _NO_ANSWER),
    (
        "transit",
        "transit|public|pt$|bus(es)?$|(auto|omni|mini|micro|trolley|school|metro)bus|onibus|coach|train|"
        "tram|rail|metro|subway|underground|tube$|streetcar|street car|cable car|ferry|brt$|lrt$|mrt$|park (and )?ride|"
        "(walk|drive|pnr|knr) (loc|lrf?|exp|hvy|com|fry)$|tren$|trem$|treno|ferrocarril|subte|tranvia|micro$|"
        "colectivo|coletivo|collectif|commun$|bahn|[su]bahn|strassenbahn|zug$|opnv|ov$|trein",
    ),
    (
        "other",
        "taxi|cab$|uber|lyft|tnc|ride ?(hail|shar)|remise|moto(?!r(ista| veh|ized|ised))|moped|scooter|"
        "(air)?plane|avion|boat",
    ),
    ("bike", "e?bik|bicy|cycl|bici|velo|fahrrad|rad$|fiets"),
    (
        "car",
        "cars?$|carpool|auto|driv|passenger|shared ?\\d|[sh]ov ?\\d?$|suv$|van$|truck|pickup|(private|motor) veh|"
        "coche|carro|camioneta|conductor|pasajero|motorista|voiture|pkw|miv$|macchina",
    ),
    ("walk", "walk|foot|pedestrian|pie$|pe$|pied|camina|andando|peaton|fuss|lopen|voet"),
    ("other", _OTHER),
]

WEEKDAY_RULES = [
    (5, "week ?end|fin de semana"),
    (0, "mon|mo$|lun|seg|maandag"),
    (1, "tue|tu$|mar|ter|di$|die|dinsdag"),
    (2, "wed|we$|mie|mer|qua|mi$|mit|woensdag"),
    (3, "thu|th$|jue|jeu|qui|gio|do$|don"),
    (4, "fri|fr$|vie|ven|sex|fre|vrijdag"),
    (5, "sat|sa$|sab|sam|sonnabend|zaterdag"),
    (6, "sun|su$|dom|dim|so$|son|zondag"),
]
