"""Cards go into boxes, by a rule made of four parts. Their colours are hidden in a noisy picture.

Observation:
    A card's box, and perhaps a star. A question: a box, and a number from 0 to 3. Then a flag for
    the task's `sign`, and a picture that mixes the card's two colours with `static` random bits.
    The rule is not shown. A box that holds nothing yet is not asked for.

Reward:
    +1 for each right answer, `delay` steps later. The last `delay` steps ask nothing.

Notes:
    Every colour is drawn evenly and independently of all else. So every memoryless policy scores
    one quarter, and so does any player that sees only the last four observations.

    The colours are four more bits, and one fixed rotation makes a picture of them all. Each column
    has an equal share of the colours, so a store can drop none, and only the reward shows which
    bits count. The suite turns the static on, and the text view leaves it out.
"""

from memenvs.tasks import skill
from memenvs.tasks.skill.rules import BRIGHTNESS, MixedDials
from memenvs.tasks.versions import next_version

TASK = next_version(skill.TASK, __doc__, dials=MixedDials, bounds=(-BRIGHTNESS, BRIGHTNESS))
