//! The query parameters of lists.

use crate::action::DeliveryStatus;
use crate::approval::ApprovalStatus;
use crate::limits::{PAGE_ITEMS, PAGE_ITEMS_DEFAULT};
use crate::source::HoldStatus;
use crate::task::RunStatus;
use crate::wait::WaitStatus;
use crate::{EventCode, Fields, LocalTime, Name, Request};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Paging {
    pub limit: usize,
    pub cursor: Option<String>,
}

impl Paging {
    /// The first page, as large as a page can be.
    pub fn largest() -> Self {
        Self { limit: PAGE_ITEMS as usize, cursor: None }
    }
}

impl Request for Paging {
    fn read(fields: &mut Fields) -> Self {
        Self { limit: read_limit(fields), cursor: fields.get("cursor").key() }
    }
}

pub(crate) fn read_limit(fields: &mut Fields) -> usize {
    fields.get("limit").number(1..=PAGE_ITEMS).unwrap_or(PAGE_ITEMS_DEFAULT) as usize
}

/// Declares a list's query: paging, and filters that are each read by the named `Field` method.
macro_rules! list_query {
    ($name:ident { $($field:ident: $kind:ty = $reader:ident($parameter:literal)),* $(,)? }) => {
        #[derive(Debug, Clone)]
        #[non_exhaustive]
        pub struct $name {
            $(pub $field: Option<$kind>,)*
            pub paging: Paging,
        }

        impl Request for $name {
            fn read(fields: &mut Fields) -> Self {
                Self { $($field: fields.get($parameter).$reader(),)* paging: Paging::read(fields) }
            }
        }
    };
}

list_query!(EventQuery {
    event_code: EventCode = parsed("eventCode"),
    business_key: String = key("businessKey"),
    correlation_key: String = key("correlationKey"),
});

list_query!(WaitQuery {
    status: WaitStatus = choice("status"),
    event_code: EventCode = parsed("eventCode"),
    business_key: String = key("businessKey"),
    correlation_key: String = key("correlationKey"),
});

list_query!(ApprovalQuery {
    status: ApprovalStatus = choice("status"),
    approver: Name = parsed("approver")
});

list_query!(RunQuery { status: RunStatus = choice("status"), name: String = key("name") });

list_query!(HoldQuery { status: HoldStatus = choice("status") });

list_query!(DeliveryQuery { status: DeliveryStatus = choice("status") });

/// Everything with one business or correlation key.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TimelineQuery {
    pub key: String,
    pub paging: Paging,
}

impl Request for TimelineQuery {
    fn read(fields: &mut Fields) -> Self {
        Self {
            key: fields.get("key").required().key().unwrap_or_default(),
            paging: Paging::read(fields),
        }
    }
}

/// Whether a definition is only to be checked and compared, and not saved.
#[derive(Debug, Clone, Copy)]
pub struct DryRun(pub bool);

impl Request for DryRun {
    fn read(fields: &mut Fields) -> Self {
        Self(fields.get("dryRun").flag().unwrap_or(false))
    }
}

/// Which deliveries to retry at once, by status and by when they were created.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BulkRetry {
    pub status: DeliveryStatus,
    pub since: Option<LocalTime>,
    pub until: Option<LocalTime>,
}

impl Request for BulkRetry {
    fn read(fields: &mut Fields) -> Self {
        let status = fields
            .get("status")
            .required()
            .one_of(&[DeliveryStatus::Dead, DeliveryStatus::Pending]);
        Self {
            status: status.unwrap_or(DeliveryStatus::Dead),
            since: fields.get("since").parsed(),
            until: fields.get("until").parsed(),
        }
    }
}
