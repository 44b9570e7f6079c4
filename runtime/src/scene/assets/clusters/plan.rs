//! Which pages the pool should hold, from what the views have asked for.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use super::{Clusters, Page, Residence};

/// A view that has drawn none of this many frames no longer counts.
const VIEW_LIFETIME: u64 = 256;

/// Pages differ in size, so this share of the pool is left for the gaps between them.
const SPARE_SHARE: u64 = 10;

/// A view's wish for a group's page. The order is that of urgency, in which parents come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Request {
    /// The bits of a positive `f32`: the error without the page, over the error allowed.
    urgency: Reverse<u32>,
    pub group: u32,
}

impl Request {
    /// Whether the picture is too coarse without it. The others are read ahead.
    pub fn is_needed(&self) -> bool {
        f32::from_bits(self.urgency.0) > 1.0
    }
}

#[derive(Debug)]
struct ViewRequests {
    view: u64,
    frame: u64,
    /// By rising group.
    requests: Vec<Request>,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Counts the plans.
    pub number: u64,
    pub is_stale: bool,
    /// Whether a view's requests have changed since they were merged.
    has_news: bool,
    views: Vec<ViewRequests>,
    merged: Vec<Request>,
    /// The pages that it has room for, and that are neither in the pool nor on their way.
    pub unread: VecDeque<Request>,
    /// How many pages are needed and not in the pool, damaged ones and those below them aside.
    pub missing: usize,
    /// How many of those it has room for.
    pub awaited: usize,
    /// The pages in the pool that it has no room for, the first to go last. Listed when one first has to go.
    pub evictable: Option<Vec<u32>>,
}

impl Plan {
    pub fn forget(&mut self, groups: &Range<u32>) {
        self.views.iter_mut().for_each(|view| view.requests.retain(|it| !groups.contains(&it.group)));
        self.has_news = true;
    }

    fn merge_views(&mut self) {
        self.merged.clear();
        self.merged.extend(self.views.iter().flat_map(|view| &view.requests));
        if self.views.len() > 1 {
            self.merged.sort_unstable_by_key(|it| (it.group, it.urgency));
            self.merged.dedup_by_key(|it| it.group);
        }
        self.merged.sort_unstable();
    }
}

impl Clusters {
    /// Replaces what a view asks for with what it wanted in `frame`. `urgencies` has the bits of an `f32` for each group
    /// of that frame, 0 for those it does not want.
    pub fn request(&mut self, view: u64, frame: u64, urgencies: &[u32]) {
        let views = &mut self.plan.views;
        let index = views.iter().position(|it| it.view == view).unwrap_or_else(|| {
            views.push(ViewRequests { view, frame: 0, requests: Vec::new() });
            views.len() - 1
        });
        let is_same = |page: &Page| page.owner.is_some() && page.added_after < frame;
        let wanted = urgencies
            .iter()
            .zip(&self.pages)
            .zip(0..)
            .filter(|&((&bits, page), _)| bits != 0 && is_same(page));
        let requests = wanted.map(|((&bits, _), group)| Request { urgency: Reverse(bits), group });
        let known = &mut views[index];
        known.frame = self.frame;
        if !requests.clone().eq(known.requests.iter().copied()) {
            known.requests.clear();
            known.requests.extend(requests);
            self.plan.has_news = true;
        }
    }

    /// Goes through the requests, the most urgent first, and gives each room while there is any.
    pub(super) fn update_plan(&mut self) {
        let Self { plan, pages, hierarchies, frame, .. } = self;
        plan.has_news |= plan.views.extract_if(.., |it| it.frame + VIEW_LIFETIME < *frame).count() > 0;
        if std::mem::take(&mut plan.has_news) {
            plan.merge_views();
            plan.is_stale = true;
        }
        if !std::mem::take(&mut plan.is_stale) {
            return;
        }
        plan.unread.clear();
        (plan.number, plan.missing, plan.awaited, plan.evictable) = (plan.number + 1, 0, 0, None);
        let mut room = Some(self.pool.size() - self.pool.size() / SPARE_SHARE);
        hierarchies.values_mut().for_each(|streamed| streamed.lacks_pages = None);
        for request in &plan.merged {
            let page = pages[request.group as usize];
            let Some((first, streamed)) = page.owner.and_then(|it| Some((it, hierarchies.get_mut(&it)?)))
            else {
                continue;
            };
            let parents = streamed.hierarchy.parents_of((request.group - first) as usize);
            let has_parents = parents.iter().all(|it| pages[(first + it) as usize].planned == plan.number);
            let lacks = streamed.lacks_pages.get_or_insert(false);
            if page.residence == Residence::Damaged || (!has_parents && room.is_some()) {
                continue;
            }
            let is_missing = request.is_needed() && page.residence != Residence::Resident;
            (*lacks, plan.missing) = (*lacks || is_missing, plan.missing + usize::from(is_missing));
            room = room.and_then(|room| room.checked_sub(page.size));
            if room.is_some() && page.retry_at <= *frame {
                pages[request.group as usize].planned = plan.number;
                plan.awaited += usize::from(is_missing);
                plan.unread.extend((page.residence == Residence::Absent).then_some(request));
            }
        }
        for streamed in hierarchies.values_mut() {
            streamed.has_caught_up =
                streamed.lacks_pages.is_some_and(|lacks| streamed.has_caught_up || !lacks);
        }
    }

    /// The page that has been out of the plans for longest. A child is in no plan without its parents, so it goes first.
    pub(super) fn next_to_evict(&mut self) -> Option<u32> {
        let Self { plan, pages, .. } = self;
        let list = || {
            let is_spare = |page: &Page| page.residence == Residence::Resident && page.planned != plan.number;
            let mut groups: Vec<u32> =
                (0..).zip(&*pages).filter(|it| is_spare(it.1)).map(|it| it.0).collect();
            groups.sort_unstable_by_key(|&group| (Reverse(pages[group as usize].planned), group));
            groups
        };
        plan.evictable.get_or_insert_with(list).pop()
    }
}
