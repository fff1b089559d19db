"""The carrier's policy on accounts, and what always holds of its records."""

from taulab.domains.telecom import billing, tools
from taulab.domains.telecom.tools import Start, SuspensionReason
from taulab.domains.telecom.world import INSURANCE, TODAY, Addon, Bill, Card, Charge, Customer, Line, Plan, Usage
from taulab.kit import State, invariant, money, rule

BACKGROUND = f"""
    You are the support agent of Fernwave, a mobile carrier in the United States. Customers identify themselves by
    the number of their own phone, or by full name and date of birth.

    An account has several lines, each used by the holder or by someone in their household. A line has one plan and
    may have paid add-ons. It is under contract up to and including the day its contract ends. A billing period runs
    until the account's next bill. A line's data for the period is its plan's allowance plus any extra data, which
    costs {money(billing.CENTS_PER_GB)} a gigabyte. A bill is overdue if it is unpaid and its due date was before
    today. Turning roaming on, an eSIM, and suspending or resuming a line are free.
"""


def _moves_up(db: State, line: Line, plan: Plan) -> bool:
    return plan.monthly_cents > db.get(Plan, line.plan_id).monthly_cents


@rule(
    tools.change_plan,
    tools.set_addon,
    tools.set_roaming,
    tools.buy_data,
    tools.issue_esim,
    tools.suspend_line,
    tools.resume_line,
    tools.close_line,
    tools.pay_bill,
    tools.credit_charge,
)
def own_account(
    db: State, me: Customer, line: Line | None = None, bill: Bill | None = None, charge: Charge | None = None
) -> bool:
    """Change only the lines and bills on the account of the customer you are talking to, even if the holder of
    another account is said to agree."""
    concerned = db.get(Bill, charge.bill_id) if charge else line or bill
    return concerned is not None and concerned.customer_id == me.id


@rule(tools.change_plan, tools.set_addon, tools.set_roaming, tools.buy_data)
def active_line(line: Line) -> bool:
    """While a line is suspended, do not change its plan, add-ons or roaming, or buy data for it."""
    return line.status == "active"


@rule(tools.change_plan, tools.set_addon, tools.resume_line, tools.close_line)
def nothing_overdue(db: State, line: Line, plan: Plan | None = None, enabled: bool = True) -> bool:
    """While any bill on the account is overdue, do not move a line to a dearer plan, put an add-on on it, resume it
    or close it. An overdue bill stands in the way of nothing else."""
    if not enabled or (plan and not _moves_up(db, line, plan)):
        return True
    return not any(map(billing.is_overdue, db.where(Bill, customer_id=line.customer_id)))


@rule(tools.change_plan)
def plan_on_sale(plan: Plan) -> bool:
    """A line may keep a plan that is no longer on sale, but no line may move to one."""
    return plan.on_sale


@rule(tools.change_plan)
def one_plan_change(line: Line) -> bool:
    """A line's plan can be changed only once in a billing period, whichever day the change starts."""
    return not line.plan_changed_this_period


@rule(tools.change_plan, days=billing.DAYS_PER_MONTH)
def plan_start(db: State, line: Line, plan: Plan, starts: Start, charge_cents: int) -> bool:
    """A dearer plan starts today, with a one-off charge: the difference in monthly price, times the days from today
    to the next bill (one, if that is tomorrow), divided by {days} and rounded down to the cent. A cheaper plan
    starts at the next bill, with no charge."""
    due = billing.upgrade_charge(db.get(Customer, line.customer_id), db.get(Plan, line.plan_id), plan)
    return (starts == "today") == _moves_up(db, line, plan) and charge_cents == due


@rule(tools.change_plan, tools.suspend_line)
def contract_holds(db: State, line: Line, plan: Plan | None = None, reason: SuspensionReason | None = None) -> bool:
    """A line under contract cannot be given a cheaper plan, even one that would start after the contract ends, and
    cannot be paused. Any line can be suspended when its device is lost or stolen."""
    return not billing.under_contract(line) or (_moves_up(db, line, plan) if plan else reason == "lost")


@rule(
    tools.close_line, each=billing.CLOSING_CENTS_PER_MONTH, days=billing.DAYS_PER_MONTH, most=billing.MAX_CLOSING_CENTS
)
def closing_fee(line: Line, fee_cents: int) -> bool:
    """Closing a line costs {each:money} for every full {days} days from today to the end of its contract, and
    {most:money} at most. The fee is never waived. With no contract left to run, closing is free."""
    return fee_cents == billing.closing_fee(line)


@rule(tools.buy_data, most=billing.MAX_EXTRA_GB)
def extra_data_limit(db: State, line: Line, gigabytes: int, most: int) -> bool:
    """A line can have up to and including {most} GB of extra data in a billing period, counting what was already
    bought. Sell none for a line with unlimited data."""
    return db.get(Plan, line.plan_id).data_gb is not None and db.get(Usage, line.id).extra_gb + gigabytes <= most


@rule(tools.set_roaming, days=90)
def established_line(line: Line, enabled: bool, days: int) -> bool:
    """Roaming can be turned on only for a line that started {days} or more days ago."""
    return not enabled or (TODAY - line.started_on).days >= days


@rule(tools.set_addon, days=30)
def addon_eligibility(db: State, line: Line, addon: Addon, enabled: bool, days: int) -> bool:
    """Never sell an add-on that the line's plan already includes. Device insurance can be added only up to and
    including {days} days after the line started."""
    too_late = addon.name == INSURANCE and (TODAY - line.started_on).days > days
    return not enabled or not (too_late or addon.id in db.get(Plan, line.plan_id).included_addon_ids)


@rule(tools.pay_bill, tools.buy_data)
def card_in_date(card: Card) -> bool:
    """Never charge a card whose expiry date has passed."""
    return card.expires >= TODAY


@rule(tools.credit_charge, days=60)
def credit_window(db: State, charge: Charge, days: int) -> bool:
    """A charge can be credited only up to and including {days} days after its bill was issued, whether or not the
    bill is paid."""
    return (TODAY - db.get(Bill, charge.bill_id).issued_on).days <= days


@rule(tools.credit_charge, most=billing.MAX_PREMIUM_CREDIT_CENTS)
def credit_amount(charge: Charge, amount_cents: int) -> bool:
    """When a customer disputes a charge, credit a late fee in full, premium texts in full up to {most:money} a
    charge, and international calls by half, rounded down to the cent. Never credit a roaming or monthly charge."""
    return charge.credited_cents + amount_cents == billing.credit_for(charge)


@rule(tools.credit_charge, days=365)
def one_late_fee(me: Customer, charge: Charge, days: int) -> bool:
    """Do not credit a late fee if one was waived on the account {days} days ago or less."""
    return charge.kind != "late_fee" or not me.late_fee_waived_on or (TODAY - me.late_fee_waived_on).days > days


@invariant
def bills_add_up(db: State) -> bool:
    totals = {bill.id: bill.total_cents for bill in db.where(Bill)}
    for charge in db.where(Charge):
        totals[charge.bill_id] -= charge.amount_cents
        if not 0 <= charge.credited_cents <= charge.amount_cents:
            return False
    return not any(totals.values())


@invariant
def paid_with_own_card(db: State) -> bool:
    return all(
        db.get(Card, bill.card_id).customer_id == bill.customer_id and bill.status == "paid"
        if bill.card_id
        else bill.status == "unpaid"
        for bill in db.where(Bill)
    )


@invariant
def suspensions_have_reasons(db: State) -> bool:
    return all((line.status == "suspended") == (line.suspended_for is not None) for line in db.where(Line))
