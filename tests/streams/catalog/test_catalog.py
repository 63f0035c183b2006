"""One suite for SQLite, PostgreSQL, and a catalog that is reached over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import ExceptionRecord, Violation
from pipeproof.streams.catalog.errors import Denied, NotFound, Refused, Unauthenticated
from tests.streams.catalog.models import ORDERS, edited, model_of

NATS = "nats://127.0.0.1:4222"


def test_versions_count_up_and_stay_as_they_were(admin):
    second = edited("code : String", "coupon : String")
    assert [(each.number, each.is_new) for each in map(admin.upload, [ORDERS, ORDERS + "\n\n", second, ORDERS])] == [
        (1, True), (1, False), (2, True), (3, True),
    ]  # fmt: skip
    assert (admin.model("Orders@1"), admin.model("Orders@2")) == (model_of(ORDERS), model_of(second))
    assert list(map(str, admin.models())) == ["Orders@3"]
    assert [each.subject for each in admin.compare("Orders@1", "Orders@2").having("breaking")] == [
        "Order.code"
    ]
    for absent in (
        "Orders@0",
        "Orders@4",
        "Orders@",
        "Orders@x",
        "Orders@" + "9" * 30,
        "Order",
        "a/b",
        "a?b#c",
        "",
    ):
        with pytest.raises(NotFound):
            admin.version(absent)


def test_writers_at_the_same_time_each_get_a_version(admin):
    texts = [edited("count > 0", f"count > {number}") for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert sorted(each.number for each in pool.map(admin.upload, texts)) == [1, 2, 3, 4, 5, 6]


def test_tags_come_from_the_vocabulary(admin):
    tagged = edited("total :", '@Tag(name="money") total :')
    with pytest.raises(PipeproofError, match=r"'money' of Order\.total is not in the vocabulary"):
        admin.upload(tagged)
    assert admin.models() == []
    admin.add_tag("Money", "An amount")
    admin.upload(tagged)
    admin.tag("Orders", "MONEY", "price")
    assert [each.name for each in admin.search(tag="money")] == ["Order.total", "Line.price"]
    with pytest.raises(PipeproofError, match="Did you mean 'Money'"):
        admin.tag("Orders", "Monee", "price")
    with pytest.raises(PipeproofError, match="in use, by Orders"):
        admin.remove_tag("money")
    with pytest.raises(PipeproofError, match="from the model itself"):
        admin.untag("Orders", "Money", "Order.total")
    admin.untag("Orders", "Money", "Line.price")
    admin.remove_tag("Confidential")
    assert [each.name for each in admin.vocabulary()] == ["Money", "PII"]


def test_a_definition_lies_beside_the_versions(admin):
    digest = admin.upload(ORDERS).digest
    admin.define("Orders", "Größe, 100% net'); --", "Order.discount")
    admin.upload(edited("code :", "coupon :"))
    for version in ("Orders@1", "Orders@2"):
        assert (
            admin.described(version).class_named["Order"].attribute("discount").definition
            == "Größe, 100% net'); --"
        )
    assert (admin.version("Orders@1").digest, admin.model("Orders@1")) == (digest, model_of(ORDERS))
    assert [[each.name for each in admin.search(word)] for word in ("GRÖSSE", "%", "_")] == [
        ["Order.discount"]
    ] * 2 + [[]]
    admin.define("Orders", "", "discount")
    assert [each.name for each in admin.search("fraction of")] == ["Order.discount"]


def test_search_puts_names_first_and_takes_all_words(shop):
    def found(query):
        return [each.name or each.model for each in shop.stranger.search(query)]

    assert found("total") == ["Order.total", "Order.discount"]
    assert found("customer name") == found("Customer.name") == found("pii") == ["Customer.name"]
    assert found("orders") == ["Orders", "orders"] == found("")
    assert found("placed they") == ["orders"]
    assert found("total zebra") == []


def test_a_version_is_refused_only_if_it_breaks_a_view(shop):
    assert (
        shop.shop.upload(edited("  code : String\n", "", "count > 0", "count > -5"), channel="orders").number
        == 2
    )
    breaking = edited("discount <= 1", "discount <= 2", "age : Integer", "age : String")
    with pytest.raises(
        Refused, match="breaks the view of billing\n  billing: Order::fraction is weakened"
    ) as refusal:
        shop.shop.upload(breaking, channel="orders")
    assert "mail" not in str(refusal.value)
    assert len(shop.shop.versions("Orders")) == 2
    shop.shop.upload(edited("@Required() id", "id"))
    with pytest.raises(Refused, match="view of billing, mail"):
        shop.shop.set_contract("orders", "Orders@3", accept_undecided=True)
    assert shop.shop.channel("orders").contract == "Orders@2"
    shop.billing.set_view("orders", ["lines.price"])
    assert shop.shop.upload(breaking, channel="orders").number == shop.shop.channel("orders").version == 4


def test_an_undecided_rule_takes_the_providers_word(shop):
    old, new = (f"{ORDERS} context Order inv lettered: id.matches('(?i){each}')" for each in ("a+", "aa*"))
    shop.shop.upload(old, channel="orders")
    with pytest.raises(Refused, match="could break the view of billing, mail"):
        shop.shop.upload(new, channel="orders")
    assert shop.shop.upload(new, channel="orders", accept_undecided=True).number == 3


def test_a_view_is_a_subset_that_later_attributes_do_not_join(shop):
    with pytest.raises(PipeproofError, match="no attribute 'discont'"):
        shop.billing.set_view("orders", ["discont"])
    shop.shop.upload(
        edited("@Required() price : Real", "@Required() price : Real secret : String"), channel="orders"
    )
    access = shop.billing.access("orders", "consumer")
    assert access.view == ("id", "discount", "lines.quantity", "lines.price")
    assert [each.path for each in access.model().places() if each.is_leaf] == list(access.view)
    assert [each.id for each in access.model().rules] == ["Order::fraction", "Line::positive"]
    assert shop.mail.set_view("orders", ["Customer.age"]) == ["customer.age"]


def test_channels_are_checked(shop):
    shop.shop.upload(ORDERS, name="Other")
    for arguments, said in [
        (("Orders", "Orders", NATS), "named 'orders' already"),
        (("a.>", "Orders", NATS), "cannot be the name"),
        (("new", "Absent", NATS), "no model"),
        (("new", "Orders", "nats://me:secret@127.0.0.1:4222"), "no credentials"),
        (("new", "Orders", NATS, "xml"), "avro"),
    ]:
        with pytest.raises(PipeproofError, match=said):
            shop.shop.add_channel(*arguments)
    with pytest.raises(PipeproofError, match="carries Orders, and not Other"):
        shop.shop.set_contract("orders", "Other")
    with pytest.raises(Refused, match="read by billing, mail"):
        shop.shop.remove_channel("orders")
    shop.billing.withdraw("orders", "billing", "consumer")
    shop.shop.withdraw("orders", "mail", "consumer")
    shop.shop.remove_channel("orders")
    assert shop.shop.channels() == []


WRITES = {
    "add_application": ["new"],
    "rotate": ["shop"],
    "revoke": ["shop"],
    "add_tag": ["New"],
    "remove_tag": ["Confidential"],
    "define": ["Orders", "text"],
    "tag": ["Orders", "PII"],
    "untag": ["Orders", "PII"],
    "upload": [edited("code :", "coupon :")],
    "add_channel": ["new", "Orders", NATS, "json", "shop"],
    "update_channel": ["orders", "Orders"],
    "remove_channel": ["orders"],
    "grant": ["orders", "stranger", "provider"],
    "withdraw": ["orders", "mail", "consumer"],
    "set_view": ["orders"],
    "access": ["orders", "provider"],
    "record_usage": ["orders", "consumer", 1],
    "store_exceptions": ["orders", []],
    "record_count": ["orders", "stream", 1],
}


def test_nothing_is_written_without_a_token_and_the_right(shop):
    from pipeproof.streams.catalog.store import ROUTES

    assert set(WRITES) == {each.method.__name__ for each in ROUTES if each.verb != "GET"}
    revoked = shop.admin.using(shop.admin.add_application("former", is_admin=True))
    shop.admin.revoke("former")
    for name, arguments in WRITES.items():
        for caller in (shop.admin.using(None), shop.admin.using("ppt_wröng"), revoked):
            with pytest.raises(Unauthenticated):
                getattr(caller, name)(*arguments)
        with pytest.raises(Denied, match="stranger"):
            getattr(shop.stranger, name)(*arguments)


def test_a_role_is_for_one_channel_and_one_direction(shop):
    shop.billing.add_channel("invoices", "Orders", NATS, is_open=True)
    assert shop.billing.access("invoices", "provider").application == "billing"
    for caller, channel, role in [
        (shop.billing, "orders", "provider"),
        (shop.shop, "invoices", "provider"),
        (shop.admin, "orders", "consumer"),
    ]:
        with pytest.raises(Denied, match=f"is no {role}"):
            caller.access(channel, role)
    shop.stranger.set_view("invoices", ["id"])
    assert shop.stranger.channels_of("consumer") == ["invoices"]
    with pytest.raises(Denied):
        shop.stranger.set_view("invoices", ["id"], "mail")


def test_a_new_token_ends_the_old_one_and_keeps_the_roles(shop):
    renewed = shop.mail.using(shop.mail.rotate("mail"))
    with pytest.raises(Unauthenticated):
        shop.mail.access("orders", "consumer")
    assert renewed.access("orders", "consumer").view == ("id", "customer.name")
    with pytest.raises(PipeproofError, match="last administrator"):
        shop.admin.revoke("admin")
    assert shop.admin.caller().is_admin


def test_usage_shows_the_idle_channels(shop):
    shop.quality.access("orders", "processor")
    assert [each.name for each in shop.admin.channels(idle=30)] == ["orders"]
    for records in (3, 4):
        shop.shop.record_usage("orders", "provider", records)
    assert (shop.admin.channels(idle=1), len(shop.admin.channels(idle=0))) == ([], 1)
    members = shop.admin.channel("orders").members
    assert [(each.application, each.records) for each in members if each.last_used] == [
        ("shop", 7),
        ("quality", 0),
    ]


def test_lineage_follows_attributes_from_provider_to_consumers(shop):
    def flows(*arguments, **options):
        return {
            each.attribute.id: (each.providers, each.consumers)
            for each in shop.admin.lineage(*arguments, **options).flows()
        }

    shop.mail.upload("model Mail class Letter attributes address : String end")
    shop.mail.add_channel("letters", "Mail", NATS)
    shop.mail.grant("letters", "shop", "consumer")
    assert flows("orders/id") == flows("Order.id") == {"orders/id": (["shop"], ["billing", "mail"])}
    assert flows("customer") == {
        "orders/customer.name": (["shop"], ["mail"]),
        "orders/customer.age": (["shop"], []),
    }
    assert flows(tag="pii") == flows("name") == {"orders/customer.name": (["shop"], ["mail"])}
    assert set(flows("mail", "upstream")) == {"orders/id", "orders/customer.name"}
    assert flows("customer.name", "downstream") == {"orders/customer.name": ([], ["mail"])}
    assert flows("customer.name", "downstream", transitive=True)["letters/address"] == (["mail"], ["shop"])
    shop.shop.tag("Orders", "Confidential", "Order.lines")
    assert set(flows(tag="Confidential")) == {"orders/lines.quantity", "orders/lines.price"}
    with pytest.raises(NotFound, match="Did you mean 'billing'"):
        flows("biling")


def refusal(message, application, *rules):
    side = "provider" if application == "shop" else "consumer"
    return ExceptionRecord(
        message, side, application, tuple(Violation(each, "why") for each in rules), b"\0\xff\xfe", 1, 1e9
    )


def test_nothing_is_counted_twice(shop):
    assert shop.admin.quality("orders").score is None
    batch = [
        refusal("a", "shop", "Order::fraction", "Line::positive", "Line::positive"),
        refusal("b", "billing", "Order::fraction"),
        refusal("b", "mail", "Order::fraction", "decoding"),
    ]
    with ThreadPoolExecutor(3) as pool:
        assert sorted(
            pool.map(
                lambda each: shop.quality.store_exceptions("orders", each), [batch, batch[::-1], batch * 2]
            )
        ) == [0, 0, 3]
    assert shop.admin.quality("orders").score == 0
    for source, records in [("one", 5), ("one", 7), ("one", 6), ("two", 2), ("two", 2)]:
        shop.quality.record_count("orders", source, records)
    quality = shop.admin.quality("orders")
    assert (quality.records, quality.failed, quality.score) == (10, 2, 0.8)
    scores = {each.rule: each.score for each in quality.rules}
    assert {rule: score for rule, score in scores.items() if score < 1} == {
        "Order::fraction": 0.8,
        "Line::positive": 0.9,
        "decoding": 0.9,
    }
    assert scores["Order::counted"] == 1
    assert set(shop.shop.exceptions("orders")) == set(batch)
    assert shop.quality.exceptions("orders", "Line::positive") == batch[:1]
    assert shop.mail.exceptions("orders") == batch[2:]
    with pytest.raises(Denied):
        shop.stranger.exceptions("orders")


def test_no_exception_is_too_odd_to_store(shop):
    long = "".join(f"{number:x}" for number in range(0, 10**7, 997))
    odd = [
        ExceptionRecord(
            f"{text}{end}", "consumer", text, (Violation(text, text),), b"x" * 100_000, version, time
        )
        for text, version, time in [("\0", 2**70, 1e30), ("\ud800", -1, float("nan")), (long, None, -5.0)]
        for end in "ab"
    ]
    assert [shop.quality.store_exceptions("orders", odd) for _ in range(2)] == [6, 0]
    assert len(shop.quality.exceptions("orders")) == shop.quality.quality("orders").failed == 6
