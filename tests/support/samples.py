"""Texts for tests. A language model wrote them all; none is a sample of human writing."""

ESSAY = (
    "Public libraries play a vital role in modern communities. They provide free access to "
    "information, foster a love of reading, and offer a welcoming space for people of all ages."
    "\n\nFurthermore, libraries help to bridge the digital divide by offering computers and "
    "internet access. In conclusion, investing in libraries is an investment in our shared future."
)
STORY = (
    "The goat got out again on Thursday and ate half of the cricket scorebook, so nobody can "
    "prove that the second eleven lost by ninety runs, which suits the captain fine."
)
