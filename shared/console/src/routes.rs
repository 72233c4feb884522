//! The table of the console's routes, each with who may use it.

use http::Method;
use waitpoint_engine::access::Permission::{Administer, Operate, SignIn};
use waitpoint_http::{Access, Route};
use waitpoint_validation::account::Account;
use waitpoint_validation::hook::Hook;
use waitpoint_validation::probe::FileResource;
use waitpoint_validation::source::{EventSource, TimeoutHandler};
use waitpoint_validation::task::Task;
use waitpoint_validation::workflow::Workflow;

use crate::editors::{self, Editable};
use crate::pages::{
    approvals, audit, deliveries, events, held, home, inbox, publish, runs, sign_in, start_run,
    status, timeline, waits,
};
use crate::{assets, gate, links};

macro_rules! open {
    ($method:ident $path:expr, $handler:expr) => {
        Route::new(Method::$method, $path, Access::Open, |call| Box::pin($handler(call)))
    };
}

macro_rules! page {
    ($method:ident $path:expr, $permission:expr, $page:expr) => {
        Route::new(Method::$method, $path, Access::Session($permission), |call| {
            Box::pin(gate::admit(call, $permission, |visit| Box::pin($page(visit))))
        })
    };
}

/// To be mounted beside the API's.
pub fn routes() -> Vec<Route> {
    let pages = vec![
        open!(GET "/", home::from_root),
        open!(GET "/console/assets/{file}", assets::serve),
        open!(GET links::SIGN_IN, sign_in::show),
        open!(POST links::SIGN_IN, sign_in::submit),
        page!(POST links::SIGN_OUT, SignIn, sign_in::sign_out),
        page!(GET links::HOME, SignIn, home::show),
        page!(GET "/console/{*unknown}", SignIn, home::not_found),
        page!(GET "/console/inbox", SignIn, inbox::show),
        page!(GET "/console/approvals", SignIn, approvals::list),
        page!(GET "/console/approvals/{id}", SignIn, approvals::show),
        page!(POST "/console/approvals/{id}/decide", SignIn, approvals::decide),
        page!(POST "/console/approvals/{id}/cancel", Operate, approvals::cancel),
        page!(GET "/console/timeline", Operate, timeline::show),
        page!(GET "/console/events", Operate, events::list),
        page!(GET "/console/events/{id}", Operate, events::show),
        page!(GET "/console/new/events", Operate, publish::show),
        page!(POST "/console/new/events", Operate, publish::submit).with_large_body(),
        page!(GET "/console/waits", Operate, waits::list),
        page!(GET "/console/waits/{id}", Operate, waits::show),
        page!(POST "/console/waits/{id}/cancel", Operate, waits::cancel),
        page!(GET "/console/runs", Operate, runs::list),
        page!(GET "/console/runs/{id}", Operate, runs::show),
        page!(POST "/console/runs/{id}/cancel", Operate, runs::cancel),
        page!(GET "/console/new/runs", Operate, start_run::show),
        page!(POST "/console/new/runs", Operate, start_run::submit).with_large_body(),
        page!(GET "/console/held", Operate, held::list),
        page!(GET "/console/deliveries", Administer, deliveries::list),
        page!(GET "/console/deliveries/{id}", Administer, deliveries::show),
        page!(POST "/console/deliveries/{id}/retry", Administer, deliveries::retry),
        page!(POST "/console/deliveries/retry", Administer, deliveries::retry_dead),
        page!(GET "/console/status", Administer, status::show),
        page!(GET "/console/audit", Administer, audit::list),
        page!(POST "/console/tasks/{name}/publish", Administer, editors::task::publish),
        page!(POST "/console/accounts/{name}/keys", Administer, editors::account::issue_key),
        page!(POST "/console/accounts/{name}/revoke", Administer, editors::account::revoke_key),
    ];
    [
        pages,
        editor::<Task>(),
        editor::<Workflow>(),
        editor::<EventSource>(),
        editor::<TimeoutHandler>(),
        editor::<Hook>(),
        editor::<FileResource>(),
        editor::<Account>(),
    ]
    .concat()
}

fn editor<S: Editable>() -> Vec<Route> {
    let (all, new) = (links::all(S::KIND), links::new(S::KIND));
    vec![
        page!(GET all.clone(), Administer, editors::list::<S>),
        page!(GET new.clone(), Administer, editors::blank::<S>),
        page!(POST new.clone(), Administer, editors::create::<S>).with_large_body(),
        page!(GET format!("{all}/{{name}}"), Administer, editors::open::<S>),
        page!(POST format!("{all}/{{name}}"), Administer, editors::update::<S>).with_large_body(),
        page!(POST format!("{all}/{{name}}/delete"), Administer, editors::delete::<S>),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    /// The end-to-end suite tries each line of routes.txt with every role.
    #[test]
    fn the_table_of_least_roles_has_every_route() {
        let mounted = super::routes().into_iter().map(|it| format!("{} {}", it.method, it.path));
        let tabled = include_str!("routes.txt")
            .lines()
            .map(|line| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" "));
        assert_eq!(mounted.collect::<BTreeSet<_>>(), tabled.collect());
    }
}
