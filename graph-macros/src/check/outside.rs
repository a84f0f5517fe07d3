//! The host places that a body uses as buffers.
//!
//! Each is borrowed once, however often it is named, so rustc proves that no two are the same.

use std::collections::{BTreeMap, HashMap};

use proc_macro2::Span;
use quote::format_ident;
use syn::Ident;

use super::names::Mention;
use crate::diagnostics::{Diagnostics, Mistake};
use crate::glue;
use crate::tree::{Access, Outside, Region};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OutsideId(usize);

#[derive(Default)]
pub(super) struct Outsides {
    places: Vec<(Region, Outside)>,
    ids: HashMap<(Region, String), OutsideId>,
    /// What capture blocks name. Only at the end is it known which of these are buffers.
    captured: Vec<(Region, Mention)>,
}

impl Outsides {
    pub(super) fn intern(&mut self, region: Region, name: String, place: &syn::Expr) -> OutsideId {
        *self.ids.entry((region, name.clone())).or_insert_with(|| {
            let id = self.places.len();
            let handle = format_ident!("outside_{id}", span = Span::mixed_site());
            self.places.push((
                region,
                Outside { name, handle, extent: None, place: place.clone(), access: None },
            ));
            OutsideId(id)
        })
    }

    pub(super) fn require(&mut self, id: OutsideId, access: Access) {
        let held = &mut self.places[id.0].1.access;
        *held = (*held).max(Some(access));
    }

    pub(super) fn name(&self, id: OutsideId) -> &str {
        &self.places[id.0].1.name
    }

    /// The name of the handle, placed at the user's token.
    pub(super) fn handle(&self, id: OutsideId, at: Span) -> Ident {
        format_ident!("{}", self.places[id.0].1.handle, span = glue::span(at))
    }

    /// The name to call `len()` on, placed at the user's token.
    pub(super) fn extent(&mut self, id: OutsideId, at: Span) -> Ident {
        let extent = format_ident!("extent_{}", id.0, span = glue::span(at));
        self.places[id.0].1.extent = Some(extent.clone());
        extent
    }

    pub(super) fn named_in_capture(&mut self, region: Region, mention: Mention) {
        self.captured.push((region, mention));
    }

    pub(super) fn finish(self, diagnostics: &mut Diagnostics) -> BTreeMap<Region, Vec<Outside>> {
        for (region, Mention { name, path, .. }) in self.captured {
            let id = self.ids.get(&(region, path.clone()));
            if id.is_some_and(|id| self.places[id.0].1.access.is_some()) {
                diagnostics.report(name, Mistake::NotListed(path));
            }
        }
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for (region, outside) in self.places {
            regions.entry(region).or_default().push(outside);
        }
        regions
    }
}
