"""Client for the ad exchange."""
CPM = {"podcast": 18, "video": 25, "display": 4}


def quote(channel, budget):
    return {"channel": channel, "budget": budget, "impressions": budget * 1000 // CPM[channel]}


def place_order(campaign, channel, budget):
    print(f"insertion order: {campaign} on {channel} for ${budget}")


def set_paused(campaign):
    print(f"paused {campaign}")


def send_report(campaign, email):
    print(f"report on {campaign} sent to {email}")
