"""How to troubleshoot a phone, in two forms that hold the same knowledge: reference prose, and a decision procedure."""

from inspect import cleandoc

_PHONE = """
    ## The customer's phone
    Your tools show the account, never the phone. The customer has the phone in hand: ask for one thing at a time,
    and go by what they report. They can:
    - look at the status bar (airplane mode, service), SIM settings (the SIM's state, network selection), data
      settings (mobile data, data roaming, network mode, data saver, VPN), the access point, call settings (Do Not
      Disturb, call forwarding) and the Messages app's permissions;
    - place a test call, receive a test call, run a speed test and send a test picture;
    - turn on or off airplane mode, mobile data, data roaming, data saver, the VPN, Do Not Disturb
      and photo access for Messages;
    - set the network mode, select the network automatically, cancel call forwarding, reseat the SIM, enter the SIM
      PIN, install an eSIM from a code, reset the access point and restart the phone.

    A problem may have several causes at once, and all of them can be fixed without a transfer. A setting on the
    phone can always be changed back, but change the account only for a cause that you have confirmed, and only with
    the customer's consent. The rules above still apply.
"""

_MANUAL = """
    ## Troubleshooting manual
    Everything needs service. Incoming calls and mobile data each need more besides, and fast internet and picture
    messages both build on mobile data. Wi-Fi affects none of these. A problem is solved only when its
    own test succeeds: a placed call, a received call, a speed test that says fast, or a sent picture.

    ### Service
    The status bar shows whether there is service. There is none in airplane mode, or while network selection is
    manual.

    The SIM must be ready, or be an installed eSIM. One that is not detected needs reseating. A locked one needs its
    PIN, which the customer knows and enters themselves. A damaged one cannot be repaired: issue an eSIM for the line
    and give the customer its code to install. Issue an eSIM only when the phone reports a damaged SIM.

    The line must be active. If it is suspended for an unpaid bill, the customer has to pay every overdue bill, after
    which you resume the line. A bill that is not yet overdue need not be paid, and an overdue bill does not affect a
    line that is still active.

    Abroad, a line has service only if roaming is on for it in the account. At home, roaming makes no difference, so
    leave it as it is.

    ### Incoming calls
    A phone with service still does not ring while Do Not Disturb is on or its calls are being forwarded.

    ### Mobile data
    A speed test says "no connection" until all of these hold. Mobile data is on. Abroad, the phone's own data
    roaming switch is on too. The access point is the standard profile; a custom one must be reset, and the reset
    takes effect only after a restart. The line has data left: once its use reaches its allowance plus its extra
    data, the connection stops until the customer buys more. While any is left, more data fixes nothing.

    ### Speed
    A connection is slow when the network mode is 2G (4G and 5G are both fast), when data saver is on, or when the
    VPN is on.

    ### Picture messages
    They need mobile data, at any speed, and the Messages app needs photo access.
"""

_WORKFLOW = """
    ## Troubleshooting workflow
    Begin every problem at step 1. Wi-Fi affects no step.

    ### Service
    1. Ask for the status bar. If airplane mode is on, have it turned off. As soon as the bar shows service, here or
       after any of steps 2 to 5, go to step 6.
    2. Ask for the SIM settings.
       - Ready, or an installed eSIM: go on.
       - Not detected: have it reseated.
       - Locked: have the customer enter the PIN, which they know.
       - Damaged: issue an eSIM for the line, and give the customer its code to install. Issue one in no other case.
    3. If network selection is manual, have the network selected automatically.
    4. Look up the line. Is it suspended for an unpaid bill?
       - Yes: take payment of every overdue bill, then resume the line. A bill that is not yet overdue need not be paid.
       - No: go on. An overdue bill does not affect a line that is still active.
    5. Is the customer abroad?
       - Yes: if roaming is off for the line in the account, turn it on.
       - No: leave roaming as it is.
    6. What is the problem?
       - Making calls: have a test call placed, and go to step 14.
       - Incoming calls: go to step 7.
       - Internet or picture messages: go to step 8.

    ### Incoming calls
    7. Ask for the call settings. Have Do Not Disturb turned off if it is on, and forwarding cancelled if it is on.
       Have a test call received, and go to step 14.

    ### Mobile data
    8. Ask for a speed test. As soon as one says anything but "no connection", here or after any of steps 9 to 11, go
       to step 12 for internet or step 13 for picture messages.
    9. Ask for the data settings. If mobile data is off, have it turned on. If the customer is abroad and the phone's
       own data roaming switch is off, have it turned on.
    10. Ask for the access point. If it is not the standard profile, have it reset and then the phone restarted.
    11. Look up the line's usage and plan. Has its use reached its allowance plus its extra data?
        - Yes: the customer must buy extra data.
        - No: sell none, since it would fix nothing.

    ### Speed
    12. If the test says slow, ask for the data settings. Have a network mode of 2G changed to 4G or 5G, data saver
        turned off, and the VPN turned off. Ask for another speed test, which must say fast, and go to step 14.

    ### Picture messages
    13. Any speed will do. Ask for the Messages app's permissions, and have photo access turned on if it is off. Have
        a test picture sent.

    ### Finish
    14. If the test succeeded, the problem is solved. If not, a cause was missed: go back to step 1.
"""

MANUAL, WORKFLOW = (f"{cleandoc(_PHONE)}\n\n{cleandoc(form)}" for form in (_MANUAL, _WORKFLOW))
