"""A user's domain, as written against the first release."""

from datetime import date, timedelta

from taulab.kit import Description, Domain, Intent, Introduction, Row, describe_one, id_maker, people, read, rule, write

TODAY = date(2031, 9, 1)
TITLES = ["The Salt Orchard", "Winter Bees", "A Map of Small Rivers", "The Ninth Tenant", "Copper Weather"]


class Member(Row):
    name: str
    email: str


class Loan(Row):
    member_id: str
    title: str
    binding: str
    due: date
    renewals: int


def world(rng):
    new_id = id_maker(rng)
    for person in people(rng, 120):
        yield (member := Member(new_id("M"), person.name, person.email))
        for title in rng.choices(TITLES, k=4):
            binding, due = rng.choice(["hardback", "paperback"]), TODAY + timedelta(days=rng.randint(1, 20))
            yield Loan(new_id("L"), member.id, title, binding, due, renewals=rng.randint(0, 2))


@read
def find_member(db, email: str) -> list[Member]:
    """Find the member with this email address."""
    return db.where(Member, email=email.strip().lower())


@read
def list_loans(db, member: Member) -> list[Loan]:
    """List a member's loans."""
    return db.where(Loan, member_id=member.id)


@write
def renew_loan(db, loan: Loan) -> Loan:
    """Move a loan's due date back by three weeks."""
    return db.put(loan, due=loan.due + timedelta(weeks=3), renewals=loan.renewals + 1)


@rule(renew_loan, most=2)
def renewal_limit(loan, most):
    """A loan can be renewed at most {most} times."""
    return loan.renewals < most


class ByEmail(Introduction):
    email: str
    say = ("You borrow as {email}.", "Your library login is {email}.", "The library knows you by {email}.")

    @classmethod
    def sample(cls, db, me, rng):
        return cls(me.email)

    def identify(self, desk):
        return desk.only(desk.call(find_member, email=self.email))


def clues(loan):
    return loan.title, f"in {loan.binding}"


class Renew(Intent):
    book: Description
    goal = renew_loan
    sequential = True
    say = (
        "You have not finished {book}. Renew it once if you can, and ask for the new due date.",
        "Your book club has put off {book}. Ask for one renewal and, if you get it, the day it is due.",
        "You want to keep {book} over a holiday. Extend it once, if allowed, and find out until when.",
    )

    @classmethod
    def sample(cls, db, me, rng):
        return cls(describe_one(rng, db.where(Loan, member_id=me.id), clues)[1])

    def serve(self, desk, me):
        loan = desk.pick(self.book, desk.call(list_loans, member_id=me.id), clues)
        if renewed := desk.attempt(renew_loan, loan_id=loan.id):
            desk.tell(f"the due date of {loan.title}", renewed.due)


about = "You work at the desk of a public library. Members identify themselves by email address."
parts = globals().values()
domain = Domain("library", now=TODAY, customer=Member, world=world, background=about, parts=parts, train_tasks=0)
