"""What the report's legend says of a run on video."""

_SCORES = {
    "default": "How far the movement stands out from this face's own noise, where 1 is the least that counts at "
    "sensitivity 1. It is not a probability.",
    "paper": "The paper's deformation degree (ddeg): the height of the M-pattern over its level in the seconds before, "
    "summed over the regions. It is not a probability.",
}
_OTHER_SCORE = "The spotter's own measure of how sure it is. Higher is surer."
_FROM_REST = (
    "How far each region has moved, without the head's motion. Rest is the event's onset, or its offset if the start "
    "was not seen. A large event's size is measured from the person's usual face instead, so the two may differ."
)
_OVER_A_LAG = (
    "How far each region has moved against the nose tip within one lag, along the direction that the event's words "
    "name. At the apex, the largest is the event's size."
)


def video_legend(spotter: str, *, intensity: bool) -> dict[str, str]:
    """Each term's meaning, for the `spotter` of this name. With `intensity`, also for what that option adds."""
    terms = {
        "Score": _SCORES.get(spotter, _OTHER_SCORE),
        "Size": "The movement of the region that moved most. Its unit is the distance between the pupils, which is "
        "about 63 mm, so 0.016 is about a millimetre.",
        "Movement": "The timeline's curve is the flow of the region that moves most, on a square-root scale. Flow is "
        "how far the skin has moved within a lag, which is a fixed fraction of a second.",
        "Speech (green)": "The person speaks here. Most movements of the mouth are then not taken for expressions.",
        "States": "How the whole face moved, in the M-pattern paper's terms. Order (pale green): all of it one way. "
        "Disorder (pink): with no common direction. Rotation (amber): round its centre. Blink (black): the eyes "
        "closed or opened. Adjustment (pale blue): none of these.",
        "Regions": "The squares on the face. Yellow ones tell expressions; cyan ones are the eyes and the nose tip.",
        "Clip": "The event as a loop, with the frame's number in its corner. Yellow arrows show the displacement, "
        "enlarged by a factor of each clip's own.",
        "M-pattern": "The size of the flow in each region. A movement and its return each make a hump, like an M.",
        "Displacement": _OVER_A_LAG if spotter == "paper" else _FROM_REST,
        "Action units": "FACS's names for the movement. They are estimates, and not a trained coder's codes.",
    }
    if intensity:
        terms["Intensity"] = "How far the event has come, from 0 to 1. The approximation is a trapezoid over the event."
        terms["Most active points"] = "A disc grows with how far its region moves in step with the intensity."
    return terms
